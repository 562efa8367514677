import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("bookings", "0001_initial"),
        ("inventory", "0001_initial"),
        ("planner", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="region",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="inventory.region",
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="request",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="calls",
                to="planner.request",
            ),
        ),
        migrations.AddField(
            model_name="host",
            name="regions",
            field=models.ManyToManyField(
                blank=True,
                help_text="With none chosen, the host covers every region.",
                related_name="+",
                to="inventory.region",
            ),
        ),
        migrations.AddField(
            model_name="host",
            name="user",
            field=models.OneToOneField(
                blank=True,
                help_text="This login can edit the host, and the requests that it owns bring their calls here.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="host",
                to=settings.AUTH_USER_MODEL,
                verbose_name="login",
            ),
        ),
        migrations.AddField(
            model_name="dateoverride",
            name="host",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="overrides", to="bookings.host"
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="host",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="calls", to="bookings.host"
            ),
        ),
        migrations.AddField(
            model_name="busyfeed",
            name="host",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="feeds", to="bookings.host"
            ),
        ),
        migrations.AddField(
            model_name="hours",
            name="host",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="hours", to="bookings.host"
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "cancelled"), _negated=True),
                fields=("host", "start"),
                name="one_call_in_a_hosts_slot",
            ),
        ),
    ]
