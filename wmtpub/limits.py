"""Size limits on input, so that an untrusted file cannot exhaust memory or CPU. See docs/limits.md."""

MIB = 1 << 20

# Files and documents
MAX_YAML_FILE_BYTES = 16 * MIB
MAX_DOCUMENT_BYTES = 256 * MIB  # plan.json, results.json and manifests
MAX_SOURCE_BYTES = 2048 * MIB  # per imported file, after decompression
MAX_TABLE_CELLS = 200_000_000  # rows times distinct keys of a JSON table
MAX_JSON_VALUES = 10_000_000  # per parsed document
MAX_EXPLAINED_VALUES = 50_000  # per document whose schema errors are listed, at 2 KB per error
MAX_SIGNATURE_BYTES = MIB
MAX_BUNDLE_FILES = 2_000_000
MAX_PROBLEMS = 10_000  # a reader stops after reporting this many

# Archives. The extracted size may reach the larger of the byte limit and the ratio times the archive's size.
MAX_ARCHIVE_MEMBERS = 1_000_000
MAX_ARCHIVE_DEPTH = 32
MAX_ARCHIVE_BYTES = 256 * MIB
MAX_ARCHIVE_EXPANSION_RATIO = 100

# Parsing an edition's HTML
MAX_PAGE_CPU_SECONDS = 10  # plus one second per MiB of HTML
MAX_PAGE_MEMORY_BYTES = 1024 * MIB  # plus 50 times the size of the largest page

# Ledgers
MAX_LINE_BYTES = 16 * MIB
MAX_RECORDS = 5_000_000
MAX_RECORDS_BY_TYPE = {"amendment": 100, "freeze": 10, "timestamp": 100, "judge": 200, "holdout": 200}
MAX_CHILDREN_BY_TYPE = {  # per parent record, keyed by (parent type, child type)
    ("assignment", "attempt"): 1_000,
    ("patch", "evaluation"): 100,
    ("patch", "review"): 100,
    ("patch", "adjudication"): 100,
    ("task", "defect"): 100,
    ("route", "approval"): 100,
}
MAX_ROUTES_PER_CANDIDATE = 10
MAX_HEADLINES_PER_RUN = 200
MAX_HOLDOUT_ANSWERS = 200_000
MAX_LABELS = 2_000_000  # imported judges times items with a reference label

# Plans and their analysis
MAX_ROWS = 1_500_000
MAX_CANDIDATES = 1_000
MAX_ROLES = 32
MAX_CANDIDATE_TASK_CELLS = 20_000_000  # candidates times tasks
MAX_FINALIST_PAIRS = 500_000  # summed over all roles
MAX_SIMULATED_FAMILIES = 100_000_000_000  # to calibrate all comparisons of a plan; takes a few minutes
MAX_SENSITIVITY_RUNS = 100  # added to the grid by amendments; lower for a plan of over 30,000 rows
MAX_SENSITIVITY_LEVELS = 2  # values of `confidence` among those runs

# Running and reviewing
MAX_PACKAGE_BYTES = 2048 * MIB  # the files of one task or one agent
MAX_PATCH_BYTES = 256 * MIB  # the files that one attempt changed
MAX_REQUEST_BYTES = 64 * MIB  # per request to a model
MAX_REVIEW_LINES = 50_000  # per diff shown to a reviewer; a judge does not score a longer diff
MAX_REVIEW_CHARACTERS = 4 * MIB
MAX_REVIEW_SOURCE_BYTES = MIB // 4  # the total of the source files shown with the diff
