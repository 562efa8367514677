import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import inventory.common.language
import notifications.links


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0003_rates_sources_and_customers"),
        ("planner", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="AccountLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "link_key",
                    models.CharField(default=notifications.links.new_link_key, editable=False, max_length=32),
                ),
                ("email", models.EmailField(db_index=True, max_length=254)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Question",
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
                        help_text="Its name in exports, events and the API, such as team_size. It cannot be changed later.",
                        max_length=40,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z][a-z0-9_]*\\Z", "Use a to z, digits and _, and start with a letter."
                            )
                        ],
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("choice", "Choice"),
                            ("tick_box", "Tick box"),
                            ("phone", "Phone number"),
                        ],
                        default="text",
                        max_length=10,
                    ),
                ),
                (
                    "asked_on",
                    models.CharField(
                        choices=[
                            ("request", "The request form"),
                            ("call", "The call form"),
                            ("both", "Both forms"),
                            ("neither", "Neither, for now"),
                        ],
                        default="both",
                        help_text="The call form leaves out what its request has answered.",
                        max_length=10,
                    ),
                ),
                (
                    "required",
                    models.BooleanField(default=False, help_text="A required tick box must be ticked."),
                ),
                (
                    "position",
                    models.PositiveSmallIntegerField(default=1, help_text="The lowest comes first."),
                ),
                ("wordings", models.JSONField(default=dict, editable=False)),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.AddField(
            model_name="quote",
            name="buyer_address",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="quote",
            name="buyer_name",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="quote",
            name="buyer_vat_id",
            field=models.CharField(blank=True, max_length=40, verbose_name="buyer's VAT ID"),
        ),
        migrations.AddField(
            model_name="quote",
            name="confirm_by",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="quote",
            name="confirm_days",
            field=models.PositiveSmallIntegerField(
                default=7,
                help_text="From the signature, but never past the first day of the term. Then the GPUs go on sale.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(60),
                ],
                verbose_name="days to wait",
            ),
        ),
        migrations.AddField(
            model_name="quote",
            name="confirmation",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Nothing: signing reserves the GPUs"),
                    ("countersignature", "Our countersignature"),
                    ("deposit", "The deposit"),
                ],
                help_text="The GPUs stay held until you confirm it. A deposit is the first scheduled payment.",
                max_length=16,
                verbose_name="after signing, wait for",
            ),
        ),
        migrations.AddField(
            model_name="quote",
            name="days",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="quote",
            name="entity_address",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="quote",
            name="entity_vat_id",
            field=models.CharField(blank=True, max_length=40, verbose_name="entity's VAT ID"),
        ),
        migrations.AddField(
            model_name="quote",
            name="first_refusal_months",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="quote",
            name="first_refusal_until",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="quote",
            name="legal_entity",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="quote",
            name="prepay_discount_percent",
            field=models.DecimalField(decimal_places=2, default=0, max_digits=5),
        ),
        migrations.AddField(
            model_name="quote",
            name="prepay_percent",
            field=models.DecimalField(decimal_places=2, default=0, max_digits=5),
        ),
        migrations.AddField(
            model_name="quote",
            name="purchase_order",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="quote",
            name="seller_address",
            field=models.TextField(blank=True, verbose_name="our address"),
        ),
        migrations.AddField(
            model_name="quote",
            name="seller_name",
            field=models.CharField(blank=True, max_length=200, verbose_name="our legal name"),
        ),
        migrations.AddField(
            model_name="quote",
            name="seller_vat_id",
            field=models.CharField(blank=True, max_length=40, verbose_name="our VAT ID"),
        ),
        migrations.AddField(
            model_name="quote",
            name="signed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="quote",
            name="signer_name",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="quote",
            name="signer_role",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="quote",
            name="translations",
            field=models.JSONField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="quote",
            name="updated_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AddField(
            model_name="quotewording",
            name="confirm_days",
            field=models.PositiveSmallIntegerField(
                default=7,
                help_text="From the signature, but never past the first day of the term. Then the GPUs go on sale.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(60),
                ],
                verbose_name="days to wait",
            ),
        ),
        migrations.AddField(
            model_name="quotewording",
            name="confirmation",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Nothing: signing reserves the GPUs"),
                    ("countersignature", "Our countersignature"),
                    ("deposit", "The deposit"),
                ],
                help_text="The GPUs stay held until you confirm it. A deposit is the first scheduled payment.",
                max_length=16,
                verbose_name="after signing, wait for",
            ),
        ),
        migrations.AddField(
            model_name="quotewording",
            name="seller_address",
            field=models.TextField(blank=True, verbose_name="our address"),
        ),
        migrations.AddField(
            model_name="quotewording",
            name="seller_name",
            field=models.CharField(blank=True, max_length=200, verbose_name="our legal name"),
        ),
        migrations.AddField(
            model_name="quotewording",
            name="seller_vat_id",
            field=models.CharField(blank=True, max_length=40, verbose_name="our VAT ID"),
        ),
        migrations.AddField(
            model_name="quotewording",
            name="translations",
            field=models.JSONField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="request",
            name="answers",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AddField(
            model_name="request",
            name="campaign",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="request",
            name="chosen_combination",
            field=models.JSONField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="request",
            name="customer",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="requests",
                to="inventory.customer",
            ),
        ),
        migrations.AddField(
            model_name="request",
            name="days",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="request",
            name="first_count",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(100000),
                ],
                verbose_name="GPUs at first",
            ),
        ),
        migrations.AddField(
            model_name="request",
            name="follows",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="inventory.allocation",
            ),
        ),
        migrations.AddField(
            model_name="request",
            name="full_from",
            field=models.DateField(blank=True, null=True, verbose_name="all GPUs from"),
        ),
        migrations.AddField(
            model_name="request",
            name="language",
            field=models.CharField(
                db_default="en",
                default=inventory.common.language.current_language,
                editable=False,
                max_length=15,
            ),
        ),
        migrations.AddField(
            model_name="request",
            name="updated_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AlterField(
            model_name="quote",
            name="hold",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inventory.allocation"
            ),
        ),
        migrations.AlterField(
            model_name="quote",
            name="price_per_gpu_hour",
            field=models.DecimalField(decimal_places=4, max_digits=10, verbose_name="price per GPU-hour"),
        ),
        migrations.AlterField(
            model_name="quote",
            name="status",
            field=models.CharField(
                choices=[
                    ("sent", "Waiting"),
                    ("signed", "Signed"),
                    ("accepted", "Accepted"),
                    ("declined", "Declined"),
                    ("replaced", "Replaced"),
                    ("expired", "Expired"),
                    ("withdrawn", "Withdrawn"),
                ],
                default="sent",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="QuoteExtra",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("description", models.CharField(max_length=200)),
                ("amount", models.DecimalField(decimal_places=2, max_digits=11)),
                ("per", models.CharField(choices=[("month", "per month"), ("once", "once")], max_length=5)),
                ("currency", models.CharField(max_length=3)),
                ("start", models.DateField()),
                ("end", models.DateField()),
                (
                    "quote",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="extras", to="planner.quote"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="QuoteLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "instance_name",
                    models.CharField(
                        blank=True,
                        help_text="What your console and invoices call this machine.",
                        max_length=80,
                    ),
                ),
                (
                    "vcpus",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="vCPUs",
                    ),
                ),
                (
                    "ram_gb",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="RAM, GB",
                    ),
                ),
                (
                    "disk_gb",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Enter 0 if it has none.",
                        null=True,
                        verbose_name="local disk, GB",
                    ),
                ),
                ("gpu_name", models.CharField(max_length=40, verbose_name="GPU")),
                ("gpu_memory_gb", models.PositiveIntegerField()),
                ("per_machine", models.PositiveSmallIntegerField()),
                ("count", models.PositiveIntegerField()),
                ("fabric", models.CharField(blank=True, max_length=80)),
                ("region_name", models.CharField(max_length=80, verbose_name="region")),
                ("country", models.CharField(blank=True, max_length=2)),
                ("start", models.DateField()),
                ("months", models.PositiveSmallIntegerField(default=0)),
                ("weeks", models.PositiveSmallIntegerField(default=0)),
                ("days", models.PositiveSmallIntegerField(default=0)),
                (
                    "price_per_gpu_hour",
                    models.DecimalField(decimal_places=4, max_digits=10, verbose_name="price per GPU-hour"),
                ),
                ("currency", models.CharField(max_length=3)),
                ("block_reference", models.CharField(max_length=60, verbose_name="block")),
                ("renews", models.BooleanField(default=False)),
                (
                    "hold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="quote_lines",
                        to="inventory.allocation",
                    ),
                ),
                (
                    "quote",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lines", to="planner.quote"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="quote",
            name="holds",
            field=models.ManyToManyField(
                related_name="quotes", through="planner.QuoteLine", to="inventory.allocation"
            ),
        ),
    ]
