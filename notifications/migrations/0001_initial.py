import uuid

import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import notifications.links
import notifications.models.messages


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Endpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=2000, verbose_name="address")),
                (
                    "secret",
                    models.CharField(
                        default=notifications.models.messages.new_secret, editable=False, max_length=60
                    ),
                ),
                ("previous_secret", models.CharField(blank=True, editable=False, max_length=60)),
                ("previous_secret_until", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "gone_at",
                    models.DateTimeField(blank=True, help_text="When it answered 410 Gone.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(max_length=10, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=notifications.models.messages.new_uid,
                        editable=False,
                        max_length=32,
                        verbose_name="id",
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=notifications.models.messages.new_uid,
                        editable=False,
                        max_length=300,
                        unique=True,
                    ),
                ),
                ("kind", models.CharField(max_length=60)),
                (
                    "channel",
                    models.CharField(choices=[("email", "Email"), ("webhook", "Webhook")], max_length=10),
                ),
                ("object_id", models.PositiveBigIntegerField(blank=True, null=True)),
                (
                    "recipient",
                    models.CharField(help_text="An email address, or a webhook's host.", max_length=254),
                ),
                ("subject", models.TextField(help_text="For a webhook, the type of its event.")),
                ("text", models.TextField(blank=True)),
                (
                    "links",
                    models.JSONField(
                        blank=True, default=list, help_text="Other sites that the email may link to."
                    ),
                ),
                ("reply_to", models.CharField(blank=True, max_length=254)),
                ("calendar", models.TextField(blank=True)),
                ("unsubscribe_url", models.TextField(blank=True)),
                (
                    "payload",
                    models.JSONField(
                        blank=True, encoder=django.core.serializers.json.DjangoJSONEncoder, null=True
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "failures",
                    models.PositiveSmallIntegerField(default=0, help_text="Since it was last queued."),
                ),
                ("last_result", models.CharField(blank=True, max_length=300)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("lease", models.UUIDField(blank=True, editable=False, null=True)),
                ("leased_until", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "content_type",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="contenttypes.contenttype",
                    ),
                ),
                (
                    "endpoint",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="notifications.endpoint",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("duration_ms", models.PositiveIntegerField(default=0)),
                ("delivered", models.BooleanField()),
                (
                    "status_code",
                    models.PositiveSmallIntegerField(blank=True, help_text="HTTP or SMTP.", null=True),
                ),
                ("result", models.CharField(max_length=300)),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="notifications.message",
                    ),
                ),
            ],
            options={
                "ordering": ["-at", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("topics", models.JSONField(default=list)),
                (
                    "active",
                    models.BooleanField(
                        default=True, help_text="Events that happen while this is off are not sent."
                    ),
                ),
                (
                    "endpoint",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to="notifications.endpoint"
                    ),
                ),
            ],
            options={
                "ordering": ["name", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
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
                    "public_id",
                    models.UUIDField(default=uuid.uuid4, editable=False, unique=True, verbose_name="id"),
                ),
                ("email", models.EmailField(db_index=True, max_length=254)),
                (
                    "kind",
                    models.CharField(
                        choices=[("vm", "VM"), ("cluster", "Cluster")], default="vm", max_length=10
                    ),
                ),
                (
                    "count",
                    models.PositiveIntegerField(
                        blank=True, help_text="As it was asked. Empty means any.", null=True
                    ),
                ),
                (
                    "size",
                    models.PositiveIntegerField(help_text="The count as a VM size, or in whole machines."),
                ),
                ("eu_only", models.BooleanField(default=False, verbose_name="EU only")),
                (
                    "market",
                    models.CharField(
                        blank=True, choices=[("on_demand", "On demand"), ("spot", "Spot")], max_length=10
                    ),
                ),
                ("backup_size", models.PositiveIntegerField(blank=True, null=True)),
                ("start", models.DateField(blank=True, null=True)),
                ("latest_start", models.DateField(blank=True, null=True)),
                ("months", models.PositiveSmallIntegerField(default=0)),
                ("weeks", models.PositiveSmallIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("unconfirmed", "Not confirmed"),
                            ("waiting", "Waiting"),
                            ("fired", "Fired"),
                            ("lapsed", "Lapsed"),
                            ("cancelled", "Cancelled"),
                            ("merged", "Merged"),
                        ],
                        default="unconfirmed",
                        max_length=12,
                    ),
                ),
                (
                    "arming",
                    models.PositiveIntegerField(
                        default=0, help_text="How often it was armed. Part of each message's id."
                    ),
                ),
                ("email_waits", models.BooleanField(default=False)),
                ("webhook_waits", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "asked_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="confirmation asked at"),
                ),
                ("confirmed_at", models.DateTimeField(blank=True, null=True)),
                ("armed_at", models.DateTimeField(blank=True, null=True)),
                ("fired_at", models.DateTimeField(blank=True, null=True)),
                ("expires_at", models.DateTimeField()),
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
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alerts",
                        to="inventory.gputype",
                        verbose_name="GPU",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="twins",
                        to="notifications.alert",
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alerts",
                        to="inventory.region",
                    ),
                ),
                (
                    "endpoint",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="alert",
                        to="notifications.endpoint",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["status", "gpu", "market", "region", "eu_only", "size"], name="alert_wish"
                    ),
                    models.Index(fields=["expires_at", "status"], name="alert_expiry"),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("kind", "vm"),
                            models.Q(("latest_start__isnull", False), ("start__isnull", False)),
                            _connector="OR",
                        ),
                        name="cluster_alert_has_dates",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("status", "pending")),
                fields=["channel", "due_at", "id"],
                name="message_due",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("status", "failed")), fields=["finished_at"], name="message_failed"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["content_type", "object_id"], name="message_about"),
        ),
    ]
