import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import bookings.models.calls
import bookings.models.hosts
import notifications.links


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0002_catalogue"),
        ("planner", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Host",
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
                ("name", models.CharField(help_text="Customers see it.", max_length=200)),
                (
                    "email",
                    models.EmailField(
                        help_text="Invitations go here, and customers' replies too.", max_length=254
                    ),
                ),
                (
                    "zone",
                    models.CharField(
                        help_text="Hours and days off are on this clock.",
                        max_length=64,
                        verbose_name="time zone",
                    ),
                ),
                (
                    "meeting_url",
                    models.URLField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(["https", "http"])],
                        verbose_name="meeting link",
                    ),
                ),
                ("active", models.BooleanField(default=True, verbose_name="takes new calls")),
                (
                    "buffer_before_minutes",
                    models.PositiveSmallIntegerField(
                        default=0,
                        validators=[django.core.validators.MaxValueValidator(240)],
                        verbose_name="buffer before a call, minutes",
                    ),
                ),
                (
                    "buffer_after_minutes",
                    models.PositiveSmallIntegerField(
                        default=0,
                        validators=[django.core.validators.MaxValueValidator(240)],
                        verbose_name="buffer after a call, minutes",
                    ),
                ),
                (
                    "notice_hours",
                    models.PositiveSmallIntegerField(
                        default=4,
                        validators=[django.core.validators.MaxValueValidator(720)],
                        verbose_name="minimum notice, hours",
                    ),
                ),
                (
                    "horizon_days",
                    models.PositiveSmallIntegerField(
                        default=60,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(365),
                        ],
                        verbose_name="booking horizon, days",
                    ),
                ),
                (
                    "daily_cap",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="No cap if empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="most calls a day",
                    ),
                ),
                (
                    "regions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="With none chosen, the host covers every region.",
                        related_name="+",
                        to="inventory.region",
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        blank=True,
                        help_text="This login can edit the host, and the requests that it owns bring their calls here.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="host",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="login",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "pk"],
            },
        ),
        migrations.CreateModel(
            name="DateOverride",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_day", models.DateField()),
                ("last_day", models.DateField(blank=True, help_text="Empty for one day.", null=True)),
                (
                    "opens",
                    models.TimeField(
                        blank=True,
                        help_text="Leave both times empty for days off.",
                        null=True,
                        verbose_name="from",
                    ),
                ),
                ("closes", models.TimeField(blank=True, null=True, verbose_name="to")),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overrides",
                        to="bookings.host",
                    ),
                ),
            ],
            options={
                "verbose_name": "date override or day off",
                "verbose_name_plural": "date overrides and days off",
                "ordering": ["first_day", "opens"],
            },
        ),
        migrations.CreateModel(
            name="BusyFeed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(default="Work calendar", max_length=80)),
                ("url", models.CharField(max_length=2000, verbose_name="secret iCal address")),
                ("busy", models.JSONField(default=list, editable=False)),
                (
                    "reading",
                    models.CharField(
                        default=bookings.models.hosts.new_reading, editable=False, max_length=16
                    ),
                ),
                ("warnings", models.JSONField(default=list, editable=False)),
                ("read_at", models.DateTimeField(editable=False, null=True)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("error", models.TextField(blank=True, editable=False)),
                ("failing_since", models.DateTimeField(editable=False, null=True)),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="feeds", to="bookings.host"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Hours",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "weekday",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Monday"),
                            (1, "Tuesday"),
                            (2, "Wednesday"),
                            (3, "Thursday"),
                            (4, "Friday"),
                            (5, "Saturday"),
                            (6, "Sunday"),
                        ]
                    ),
                ),
                ("opens", models.TimeField(verbose_name="from")),
                ("closes", models.TimeField(verbose_name="to")),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="hours", to="bookings.host"
                    ),
                ),
            ],
            options={
                "verbose_name": "weekly hours",
                "verbose_name_plural": "weekly hours",
                "ordering": ["weekday", "opens"],
            },
        ),
        migrations.CreateModel(
            name="Call",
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
                        default=bookings.models.calls.new_call_reference,
                        editable=False,
                        max_length=20,
                        unique=True,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("booked", "Booked"),
                            ("cancelled", "Cancelled"),
                            ("held", "Held"),
                            ("missed", "Missed"),
                        ],
                        default="booked",
                        max_length=10,
                    ),
                ),
                ("start", models.DateTimeField(db_index=True)),
                ("zone", models.CharField(max_length=64, verbose_name="customer's time zone")),
                ("host_zone", models.CharField(max_length=64, verbose_name="host's time zone")),
                ("twelve_hour", models.BooleanField(default=False, verbose_name="12-hour clock")),
                ("name", models.CharField(max_length=200)),
                ("email", models.EmailField(db_index=True, max_length=254)),
                ("company", models.CharField(blank=True, max_length=200)),
                ("guests", models.JSONField(blank=True, default=list)),
                ("notes", models.TextField(blank=True)),
                ("topic", models.CharField(blank=True, max_length=200)),
                ("eu_only", models.BooleanField(default=False, verbose_name="EU only")),
                ("cancel_reason", models.TextField(blank=True)),
                ("uid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("sequence", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("submission", models.UUIDField(blank=True, editable=False, null=True, unique=True)),
                (
                    "region",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="inventory.region",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="calls",
                        to="planner.request",
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="calls", to="bookings.host"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("status", "cancelled"), _negated=True),
                        fields=("host", "start"),
                        name="one_call_in_a_hosts_slot",
                    )
                ],
            },
        ),
    ]
