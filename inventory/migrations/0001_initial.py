from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
    ]

    operations = [
        migrations.CreateModel(
            name="CapacityVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="GpuType",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40, unique=True)),
                (
                    "generation",
                    models.CharField(
                        choices=[
                            ("ampere", "Ampere"),
                            ("ada", "Ada"),
                            ("hopper", "Hopper"),
                            ("blackwell", "Blackwell"),
                            ("cdna", "CDNA"),
                            ("other", "Other"),
                        ],
                        default="other",
                        max_length=20,
                    ),
                ),
                (
                    "memory_gb",
                    models.PositiveIntegerField(
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="memory on the label, GB",
                    ),
                ),
                (
                    "memory_mib",
                    models.PositiveIntegerField(
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="memory by the driver, MiB",
                    ),
                ),
                (
                    "bandwidth_tb_s",
                    models.FloatField(
                        validators=[django.core.validators.MinValueValidator(0.01)],
                        verbose_name="memory bandwidth, TB/s",
                    ),
                ),
                (
                    "bf16_tflops",
                    models.PositiveIntegerField(
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="dense BF16 TFLOPS",
                    ),
                ),
                (
                    "fp8_tflops",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="dense FP8 TFLOPS"),
                ),
                (
                    "link_gb_s",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="NVLink or its like, GB/s"
                    ),
                ),
                ("watts", models.PositiveIntegerField()),
                (
                    "per_machine",
                    models.PositiveSmallIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(8),
                        ],
                        verbose_name="GPUs a machine",
                    ),
                ),
                ("sold_as_vm", models.BooleanField(default=False, verbose_name="sold as VMs")),
                ("sold_as_cluster", models.BooleanField(default=False, verbose_name="sold as clusters")),
                (
                    "fabric",
                    models.CharField(blank=True, help_text="The network of its clusters.", max_length=80),
                ),
            ],
            options={
                "verbose_name": "GPU type",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Region",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80, unique=True)),
                ("slug", models.SlugField(max_length=80, unique=True)),
                (
                    "country",
                    models.CharField(
                        blank=True,
                        help_text="The ISO code, such as DE. A region with no country does not count as in the EU.",
                        max_length=2,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Z]{2}\\Z", "Give two capital letters, such as DE."
                            )
                        ],
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="GpuSpelling",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("spelling", models.CharField(max_length=80, unique=True)),
                (
                    "gpu",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spellings",
                        to="inventory.gputype",
                    ),
                ),
            ],
            options={
                "verbose_name": "GPU spelling",
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "price_per_gpu_hour",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        help_text="Shown in public. Leave it empty for a price on request.",
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="price a GPU-hour",
                    ),
                ),
                (
                    "currency",
                    models.CharField(
                        default="EUR",
                        max_length=3,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Z]{3}\\Z", "Give three capital letters, such as EUR."
                            )
                        ],
                    ),
                ),
                ("reference", models.CharField(max_length=60, unique=True)),
                (
                    "count",
                    models.PositiveIntegerField(
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ]
                    ),
                ),
                ("earliest_start", models.DateField()),
                (
                    "available_until",
                    models.DateField(blank=True, help_text="The first day without it.", null=True),
                ),
                (
                    "min_term_months",
                    models.PositiveSmallIntegerField(
                        default=0,
                        validators=[django.core.validators.MaxValueValidator(36)],
                        verbose_name="minimum term, months",
                    ),
                ),
                (
                    "min_term_weeks",
                    models.PositiveSmallIntegerField(
                        default=0,
                        validators=[django.core.validators.MaxValueValidator(3)],
                        verbose_name="or in weeks",
                    ),
                ),
                (
                    "min_gpus",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="One machine if empty.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="smallest slice",
                    ),
                ),
                (
                    "fabric",
                    models.CharField(blank=True, help_text="That of the GPU type if empty.", max_length=80),
                ),
                (
                    "listed",
                    models.BooleanField(
                        default=True,
                        help_text="An unlisted block can be quoted, but is not public and fires no alert.",
                    ),
                ),
                (
                    "gpu",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="blocks",
                        to="inventory.gputype",
                        verbose_name="GPU",
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="blocks",
                        to="inventory.region",
                    ),
                ),
            ],
            options={
                "ordering": ["reference"],
            },
        ),
        migrations.CreateModel(
            name="Stock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "price_per_gpu_hour",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        help_text="Shown in public. Leave it empty for a price on request.",
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="price a GPU-hour",
                    ),
                ),
                (
                    "currency",
                    models.CharField(
                        default="EUR",
                        max_length=3,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Z]{3}\\Z", "Give three capital letters, such as EUR."
                            )
                        ],
                    ),
                ),
                (
                    "market",
                    models.CharField(
                        choices=[("on_demand", "On demand"), ("spot", "Spot")],
                        default="on_demand",
                        max_length=10,
                    ),
                ),
                ("free_per_machine", models.JSONField(blank=True, default=list)),
                ("reported_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by_hand",
                    models.BooleanField(
                        default=False, help_text="A figure entered by hand never goes stale."
                    ),
                ),
                (
                    "gpu",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="stock",
                        to="inventory.gputype",
                        verbose_name="GPU",
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="stock",
                        to="inventory.region",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "stock",
            },
        ),
        migrations.CreateModel(
            name="Allocation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=60, unique=True)),
                (
                    "count",
                    models.PositiveIntegerField(
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ]
                    ),
                ),
                ("start", models.DateField()),
                ("end", models.DateField(help_text="The first day without the GPUs.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("reserved", "Reserved"),
                            ("released", "Released"),
                            ("expired", "Expired"),
                        ],
                        default="held",
                        max_length=10,
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("customer", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "block",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="allocations",
                        to="inventory.block",
                    ),
                ),
            ],
            options={
                "verbose_name": "hold or reservation",
                "verbose_name_plural": "holds and reservations",
                "indexes": [
                    models.Index(fields=["status", "expires_at"], name="inventory_a_status_28d0d2_idx")
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("end__gt", models.F("start"))),
                        name="allocation_starts_before_it_ends",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("expires_at", None), ("status", "held"), _negated=True),
                        name="hold_expires",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoryLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("object_id", models.PositiveBigIntegerField()),
                ("actor", models.CharField(max_length=200)),
                ("text", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "content_type",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="contenttypes.contenttype",
                    ),
                ),
            ],
            options={
                "ordering": ["-at", "-pk"],
                "indexes": [
                    models.Index(fields=["content_type", "object_id"], name="inventory_h_content_771a6d_idx")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="block",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("available_until", None),
                    ("available_until__gt", models.F("earliest_start")),
                    _connector="OR",
                ),
                name="block_opens_before_it_closes",
                violation_error_message="“Available until” must come after the earliest start.",
            ),
        ),
        migrations.AddConstraint(
            model_name="block",
            constraint=models.CheckConstraint(
                condition=models.Q(("min_term_months", 0), ("min_term_weeks", 0), _connector="OR"),
                name="block_minimum_term_has_one_unit",
                violation_error_message="Give the minimum term in months or in weeks, not both.",
            ),
        ),
        migrations.AddConstraint(
            model_name="stock",
            constraint=models.UniqueConstraint(fields=("gpu", "region", "market"), name="one_stock_row"),
        ),
    ]
