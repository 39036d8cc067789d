"""The space tasks in a browser: the server, its records, and the jsPsych plugin."""

from foreplan.experiment.participants import resume_link, withdraw
from foreplan.experiment.plugin import jspsych_plugin
from foreplan.experiment.serving import serve
from foreplan.experiment.store import backup
from foreplan.experiment.study_records import Records, records
from foreplan.experiment.texts import wording

__all__ = ["Records", "backup", "jspsych_plugin", "records", "resume_link", "serve", "withdraw", "wording"]
