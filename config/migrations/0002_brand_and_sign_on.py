import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("config", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Brand",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("accent", models.CharField(blank=True, max_length=7)),
                ("logo", models.BinaryField(default=bytes, help_text="A PNG that we made from the upload.")),
                ("logo_has_name", models.BooleanField(default=False)),
                ("texts", models.JSONField(default=dict)),
                ("documents", models.JSONField(default=dict)),
                ("logo_version", models.CharField(blank=True, max_length=12)),
                ("published", models.JSONField(default=list)),
            ],
            options={
                "verbose_name": "brand",
                "verbose_name_plural": "brand",
            },
        ),
        migrations.CreateModel(
            name="SentForm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="A digest of one rendering and its content.", max_length=64, unique=True
                    ),
                ),
                (
                    "browser",
                    models.CharField(
                        db_index=True, help_text="A digest of the browser's cookies.", max_length=64
                    ),
                ),
                (
                    "content",
                    models.CharField(
                        help_text="A digest of what was sent, from where and to where.", max_length=64
                    ),
                ),
                ("response", models.BinaryField(help_text="Encrypted. Null while the view runs.", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="keptanswer",
            name="reference",
            field=models.CharField(
                db_default="",
                db_index=True,
                help_text="Of the record in the body, or an alert's id. Erasure finds the row by it.",
                max_length=100,
            ),
        ),
        migrations.CreateModel(
            name="SignOnRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "domain",
                    models.CharField(
                        help_text="What follows the @ of a verified address. Subdomains need rules of their own.",
                        max_length=200,
                        validators=[
                            django.core.validators.DomainNameValidator(
                                accept_idna=False, message="Enter a domain, such as example.com."
                            )
                        ],
                        verbose_name="email domain",
                    ),
                ),
                (
                    "provider_group",
                    models.CharField(
                        blank=True,
                        help_text="As in the provider's groups claim. If it is empty, everyone at the domain gets in.",
                        max_length=200,
                        verbose_name="group at the provider",
                    ),
                ),
                (
                    "role",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="auth.group"
                    ),
                ),
            ],
            options={
                "verbose_name": "sign-on rule",
                "ordering": ["domain", "provider_group", "pk"],
            },
        ),
        migrations.CreateModel(
            name="SignOnIdentity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("issuer", models.CharField(max_length=500)),
                ("subject", models.CharField(max_length=255)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="one_login_per_identity"),
                    models.UniqueConstraint(fields=("issuer", "user"), name="one_identity_per_login"),
                ],
            },
        ),
    ]
