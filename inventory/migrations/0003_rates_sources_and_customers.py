from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_catalogue"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Maintenance",
            fields=[],
            options={
                "verbose_name": "maintenance",
                "verbose_name_plural": "maintenance",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("inventory.allocation",),
        ),
        migrations.AddField(
            model_name="allocation",
            name="currency",
            field=models.CharField(
                blank=True,
                max_length=3,
                validators=[
                    django.core.validators.RegexValidator(
                        "^[A-Z]{3}\\Z", "Give three capital letters, such as EUR."
                    )
                ],
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="discount_percent",
            field=models.DecimalField(
                decimal_places=2, default=0, max_digits=5, verbose_name="prepayment discount, %"
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="ended_early",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="allocation",
            name="follows",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="followers",
                to="inventory.allocation",
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="group",
            field=models.CharField(blank=True, db_index=True, editable=False, max_length=60),
        ),
        migrations.AddField(
            model_name="allocation",
            name="is_signed",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="allocation",
            name="kind",
            field=models.CharField(
                choices=[
                    ("sale", "Sale"),
                    ("first_refusal", "First Refusal"),
                    ("part", "Part"),
                    ("maintenance", "Maintenance"),
                ],
                default="sale",
                editable=False,
                max_length=13,
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="lapses_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="allocation",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="price_per_gpu_hour",
            field=models.DecimalField(
                blank=True,
                decimal_places=4,
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="agreed price per GPU-hour",
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="purchase_order",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="allocation",
            name="reason",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="allocation",
            name="reminded_on",
            field=models.DateField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="allocation",
            name="updated_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AddField(
            model_name="block",
            name="updated_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AddField(
            model_name="gputype",
            name="disk_gb",
            field=models.PositiveIntegerField(
                blank=True, help_text="Enter 0 if it has none.", null=True, verbose_name="local disk, GB"
            ),
        ),
        migrations.AddField(
            model_name="gputype",
            name="instance_name",
            field=models.CharField(
                blank=True, help_text="What your console and invoices call this machine.", max_length=80
            ),
        ),
        migrations.AddField(
            model_name="gputype",
            name="ram_gb",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="RAM, GB",
            ),
        ),
        migrations.AddField(
            model_name="gputype",
            name="vcpus",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="vCPUs",
            ),
        ),
        migrations.AddField(
            model_name="historyline",
            name="action",
            field=models.CharField(blank=True, db_default="", max_length=60),
        ),
        migrations.AddField(
            model_name="historyline",
            name="data",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="stock",
            name="sources",
            field=models.JSONField(db_default={}, default=dict, editable=False),
        ),
        migrations.AlterField(
            model_name="allocation",
            name="status",
            field=models.CharField(
                choices=[
                    ("held", "Held"),
                    ("reserved", "Reserved"),
                    ("released", "Released"),
                    ("expired", "Expired"),
                    ("out", "Maintenance"),
                ],
                default="held",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="block",
            name="available_until",
            field=models.DateField(
                blank=True, help_text="The first day on which it is no longer available.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="block",
            name="fabric",
            field=models.CharField(
                blank=True,
                help_text="The network. Leave it empty to use that of the GPU type.",
                max_length=80,
            ),
        ),
        migrations.AlterField(
            model_name="block",
            name="min_gpus",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="The fewest GPUs that a customer can take. One machine if empty.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(100000),
                ],
                verbose_name="smallest slice",
            ),
        ),
        migrations.AlterField(
            model_name="block",
            name="min_term_weeks",
            field=models.PositiveSmallIntegerField(
                default=0,
                validators=[django.core.validators.MaxValueValidator(3)],
                verbose_name="minimum term, weeks",
            ),
        ),
        migrations.AlterField(
            model_name="block",
            name="price_per_gpu_hour",
            field=models.DecimalField(
                blank=True,
                decimal_places=4,
                help_text="Shown in public. Leave it empty for a price on request.",
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="price per GPU-hour",
            ),
        ),
        migrations.AlterField(
            model_name="gputype",
            name="link_gb_s",
            field=models.PositiveIntegerField(
                blank=True, null=True, verbose_name="NVLink or equivalent, GB/s"
            ),
        ),
        migrations.AlterField(
            model_name="gputype",
            name="memory_gb",
            field=models.PositiveIntegerField(
                validators=[django.core.validators.MinValueValidator(1)], verbose_name="advertised memory, GB"
            ),
        ),
        migrations.AlterField(
            model_name="gputype",
            name="memory_mib",
            field=models.PositiveIntegerField(
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="memory reported by the driver, MiB",
            ),
        ),
        migrations.AlterField(
            model_name="gputype",
            name="per_machine",
            field=models.PositiveSmallIntegerField(
                default=8,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(8),
                ],
                verbose_name="GPUs per machine",
            ),
        ),
        migrations.AlterField(
            model_name="stock",
            name="price_per_gpu_hour",
            field=models.DecimalField(
                blank=True,
                decimal_places=4,
                help_text="Shown in public. Leave it empty for a price on request.",
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="price per GPU-hour",
            ),
        ),
        migrations.CreateModel(
            name="Customer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("legal_name", models.CharField(blank=True, max_length=200)),
                ("address", models.TextField(blank=True)),
                ("vat_id", models.CharField(blank=True, max_length=40, verbose_name="VAT ID")),
                (
                    "crm_id",
                    models.CharField(blank=True, db_index=True, max_length=100, verbose_name="CRM id"),
                ),
                ("self_named", models.BooleanField(default=False, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(auto_now=True, db_index=True)),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name", "pk"],
            },
        ),
        migrations.AddField(
            model_name="allocation",
            name="sold_to",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="allocations",
                to="inventory.customer",
            ),
        ),
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                ("email", models.EmailField(db_index=True, max_length=254)),
                ("language", models.CharField(db_default="en", default="en", max_length=15)),
                (
                    "customer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contacts",
                        to="inventory.customer",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("customer", "email"),
                        name="one_contact_per_address",
                        violation_error_message="This customer already has a contact with that address.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Rate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "months",
                    models.PositiveSmallIntegerField(
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(60),
                        ],
                        verbose_name="shortest term, months",
                    ),
                ),
                (
                    "price_per_gpu_hour",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="price per GPU-hour",
                    ),
                ),
                (
                    "block",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rates",
                        to="inventory.block",
                    ),
                ),
            ],
            options={
                "ordering": ["months"],
                "constraints": [
                    models.UniqueConstraint(fields=("block", "months"), name="one_rate_per_term")
                ],
            },
        ),
    ]
