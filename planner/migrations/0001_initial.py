import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import notifications.links
import planner.models.requests


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="QuoteWording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tax_note",
                    models.TextField(default="Prices exclude VAT and other taxes.", verbose_name="tax"),
                ),
                (
                    "prepayment",
                    models.TextField(default="To be agreed in the contract.", verbose_name="prepayment"),
                ),
                (
                    "storage",
                    models.TextField(default="To be agreed in the contract.", verbose_name="storage"),
                ),
                ("egress", models.TextField(default="To be agreed in the contract.", verbose_name="egress")),
                (
                    "support",
                    models.TextField(default="To be agreed in the contract.", verbose_name="support"),
                ),
                ("sla", models.TextField(default="To be agreed in the contract.", verbose_name="SLA")),
                (
                    "spares",
                    models.TextField(
                        default="To be agreed in the contract.", verbose_name="spares and node replacement"
                    ),
                ),
                (
                    "burn_in",
                    models.TextField(default="To be agreed in the contract.", verbose_name="burn-in"),
                ),
                (
                    "expansion",
                    models.TextField(default="To be agreed in the contract.", verbose_name="expansion"),
                ),
                (
                    "exit_terms",
                    models.TextField(default="To be agreed in the contract.", verbose_name="exit terms"),
                ),
                (
                    "valid_days",
                    models.PositiveSmallIntegerField(
                        default=7,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(60),
                        ],
                        verbose_name="days valid",
                    ),
                ),
            ],
            options={
                "verbose_name": "quote wording",
                "verbose_name_plural": "quote wording",
            },
        ),
        migrations.CreateModel(
            name="Request",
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
                (
                    "reference",
                    models.CharField(
                        default=planner.models.requests.new_request_reference,
                        editable=False,
                        max_length=20,
                        unique=True,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("new", "New"),
                            ("in_talks", "In talks"),
                            ("quoted", "Quoted"),
                            ("won", "Won"),
                            ("lost", "Lost"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="new",
                        max_length=10,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[("web", "Web"), ("api", "API"), ("phone", "Phone")],
                        default="web",
                        max_length=10,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, editable=False),
                ),
                ("closed_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("submission", models.UUIDField(blank=True, editable=False, null=True, unique=True)),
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
                ("months", models.PositiveSmallIntegerField(default=0)),
                ("weeks", models.PositiveSmallIntegerField(default=0)),
                ("eu_only", models.BooleanField(default=False, verbose_name="EU only")),
                (
                    "backup_count",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                ("latest_start", models.DateField(blank=True, null=True)),
                (
                    "min_count",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="smallest count",
                    ),
                ),
                ("sizing", models.JSONField(blank=True, editable=False, null=True)),
                ("chosen_option", models.JSONField(blank=True, editable=False, null=True)),
                ("name", models.CharField(max_length=200)),
                ("email", models.EmailField(db_index=True, max_length=254)),
                ("company", models.CharField(blank=True, max_length=200)),
                ("notes", models.TextField(blank=True)),
                ("next_action", models.CharField(blank=True, max_length=200)),
                ("next_action_on", models.DateField(blank=True, null=True, verbose_name="due")),
                ("lost_reason", models.CharField(blank=True, max_length=200)),
                (
                    "backup_gpu",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inventory.gputype",
                        verbose_name="backup GPU",
                    ),
                ),
                (
                    "gpu",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inventory.gputype",
                        verbose_name="GPU",
                    ),
                ),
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
                (
                    "region",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inventory.region",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Quote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tax_note",
                    models.TextField(default="Prices exclude VAT and other taxes.", verbose_name="tax"),
                ),
                (
                    "prepayment",
                    models.TextField(default="To be agreed in the contract.", verbose_name="prepayment"),
                ),
                (
                    "storage",
                    models.TextField(default="To be agreed in the contract.", verbose_name="storage"),
                ),
                ("egress", models.TextField(default="To be agreed in the contract.", verbose_name="egress")),
                (
                    "support",
                    models.TextField(default="To be agreed in the contract.", verbose_name="support"),
                ),
                ("sla", models.TextField(default="To be agreed in the contract.", verbose_name="SLA")),
                (
                    "spares",
                    models.TextField(
                        default="To be agreed in the contract.", verbose_name="spares and node replacement"
                    ),
                ),
                (
                    "burn_in",
                    models.TextField(default="To be agreed in the contract.", verbose_name="burn-in"),
                ),
                (
                    "expansion",
                    models.TextField(default="To be agreed in the contract.", verbose_name="expansion"),
                ),
                (
                    "exit_terms",
                    models.TextField(default="To be agreed in the contract.", verbose_name="exit terms"),
                ),
                ("version", models.PositiveSmallIntegerField(default=1)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("sent", "Waiting"),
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
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="sent")),
                ("valid_until", models.DateTimeField()),
                ("warn_at", models.DateTimeField(blank=True, null=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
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
                (
                    "price_per_gpu_hour",
                    models.DecimalField(decimal_places=4, max_digits=10, verbose_name="price a GPU-hour"),
                ),
                ("currency", models.CharField(max_length=3)),
                ("remarks", models.TextField(blank=True)),
                (
                    "hold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="quotes",
                        to="inventory.allocation",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="quotes",
                        to="planner.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=200)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="staff_notes",
                        to="planner.request",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at", "-pk"],
            },
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["status", "created_at"], name="planner_req_status_243347_idx"),
        ),
        migrations.AddIndex(
            model_name="quote",
            index=models.Index(fields=["status", "valid_until"], name="planner_quo_status_cb6a62_idx"),
        ),
        migrations.AddConstraint(
            model_name="quote",
            constraint=models.UniqueConstraint(fields=("request", "version"), name="one_quote_a_version"),
        ),
        migrations.AddConstraint(
            model_name="quote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "sent")), fields=("request",), name="one_waiting_quote"
            ),
        ),
    ]
