from django.db import migrations, models

import inventory.common.language


class Migration(migrations.Migration):
    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("notifications", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="message",
            name="message_due",
        ),
        migrations.AddField(
            model_name="alert",
            name="currency",
            field=models.CharField(
                blank=True, db_default="", default="", help_text="Of the highest price.", max_length=3
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="days",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="alert",
            name="language",
            field=models.CharField(
                db_default="en",
                default=inventory.common.language.current_language,
                editable=False,
                max_length=15,
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="max_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=4,
                max_digits=10,
                null=True,
                verbose_name="highest price per GPU-hour",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="min_count",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="As it was asked. Empty means the whole count.",
                null=True,
                verbose_name="smallest count",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="updated_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AddField(
            model_name="endpoint",
            name="failure_reported_at",
            field=models.DateTimeField(
                blank=True,
                help_text="When its owner was told that it fails. A delivery clears it.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="endpoint",
            name="format",
            field=models.CharField(
                choices=[
                    ("auto", "Automatic"),
                    ("slack", "Slack"),
                    ("discord", "Discord"),
                    ("mattermost", "Mattermost"),
                ],
                default="auto",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="awaits_account",
            field=models.BooleanField(
                default=False, help_text="Its last attempt met a fault of our mail server or account."
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="language",
            field=models.CharField(
                db_default="en",
                default=inventory.common.language.current_language,
                editable=False,
                max_length=15,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="needs_check",
            field=models.BooleanField(
                default=False,
                help_text="Its kind has a check, so a process that has not loaded it must not send it.",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="parts",
            field=models.JSONField(
                blank=True, default=list, help_text="An email's paragraphs, tables and buttons."
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="priority",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="Of those due, the lowest leaves first."
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="armed_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="activated at"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="arming",
            field=models.PositiveIntegerField(
                default=0, help_text="How often it was activated. Part of each message's id."
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("status", "pending")),
                fields=["channel", "priority", "due_at", "id"],
                name="message_due",
            ),
        ),
    ]
