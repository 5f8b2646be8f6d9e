"""The names of the schemas of whole documents, each paired with the type that is generated from it."""

from typing import Final

from wmtpub.model import plan, release, user_files
from wmtpub.util.schema_validation import SchemaName

ANSWER_SCHEMA: Final = SchemaName[user_files.AnswerDict]("answer")
ANSWERS_SCHEMA: Final = SchemaName[user_files.AnswersDict]("answers")
CASE_SCHEMA: Final = SchemaName[user_files.CaseDict]("case")
IMPORT_PLAN_SCHEMA: Final = SchemaName[user_files.ImportPlanDict]("import-plan")
PLAN_SCHEMA: Final = SchemaName[plan.PlanDict]("plan")
RELEASE_SCHEMA: Final = SchemaName[release.ReleaseDict]("release")
REVIEW_SCHEMA: Final = SchemaName[user_files.ReviewDict]("review")
SITE_SCHEMA: Final = SchemaName[user_files.SiteDict]("site")
STUDY_SCHEMA: Final = SchemaName[user_files.StudyDict]("study")
TASK_DEFINITION_SCHEMA: Final = SchemaName[user_files.TaskFolderDict]("task-folder")
