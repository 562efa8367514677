import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import inventory.common.language


class Migration(migrations.Migration):
    dependencies = [
        ("bookings", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="answers",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AddField(
            model_name="call",
            name="campaign",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="call",
            name="keeps_host",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="call",
            name="language",
            field=models.CharField(
                db_default="en",
                default=inventory.common.language.current_language,
                editable=False,
                max_length=15,
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="updated_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AddField(
            model_name="host",
            name="slug",
            field=models.SlugField(
                blank=True,
                help_text="Made from the name if left empty. Changing it breaks the old link.",
                null=True,
                unique=True,
                verbose_name="name in the booking link",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="buffer_after_minutes",
            field=models.PositiveSmallIntegerField(
                default=0,
                validators=[django.core.validators.MaxValueValidator(240)],
                verbose_name="buffer after a call (minutes)",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="buffer_before_minutes",
            field=models.PositiveSmallIntegerField(
                default=0,
                validators=[django.core.validators.MaxValueValidator(240)],
                verbose_name="buffer before a call (minutes)",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="daily_cap",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="Leave empty for no limit.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="maximum calls per day",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="email",
            field=models.EmailField(help_text="Receives invitations and customers' replies.", max_length=254),
        ),
        migrations.AlterField(
            model_name="host",
            name="horizon_days",
            field=models.PositiveSmallIntegerField(
                default=60,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(365),
                ],
                verbose_name="booking horizon (days)",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="meeting_url",
            field=models.URLField(
                blank=True,
                help_text="Put {call} in it to give each call its own room: https://meet.example.com/gpu-{call}",
                max_length=500,
                validators=[django.core.validators.URLValidator(["https", "http"])],
                verbose_name="meeting link",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="name",
            field=models.CharField(help_text="Shown to customers.", max_length=200),
        ),
        migrations.AlterField(
            model_name="host",
            name="notice_hours",
            field=models.PositiveSmallIntegerField(
                default=4,
                validators=[django.core.validators.MaxValueValidator(720)],
                verbose_name="minimum notice (hours)",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="user",
            field=models.OneToOneField(
                blank=True,
                help_text="This login can edit the host. Calls about requests that it owns go to this host.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="host",
                to=settings.AUTH_USER_MODEL,
                verbose_name="login",
            ),
        ),
        migrations.AlterField(
            model_name="host",
            name="zone",
            field=models.CharField(
                help_text="Weekly hours and days off are in this time zone.",
                max_length=64,
                verbose_name="time zone",
            ),
        ),
    ]
