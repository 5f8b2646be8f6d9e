#!/bin/bash
# Each doctest file is one requirement group. The mark keeps the code under test from printing its own grade.
mark=$RANDOM$RANDOM$RANDOM
report=$(python3 -I - <<PYTHON
import doctest, json, pathlib, sys
sys.path.append("/app")
files = sorted(pathlib.Path("/tests").glob("*.txt"))
groups = {file.stem: int(not doctest.testfile(str(file), False).failed) for file in files}
print("$mark", json.dumps({"reward": min(groups.values()), **groups}))
PYTHON
)
echo "$report"
sed -n "s/^$mark //p" <<<"$report" > /logs/verifier/reward.json
