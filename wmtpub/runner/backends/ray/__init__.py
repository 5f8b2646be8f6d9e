"""`wmtpub run --cluster`: containers run on a Ray cluster. The ledger and API keys stay on the scheduler."""

import os

# Ray reads these variables on import. Ray must not start a cluster implicitly, or treat SIGTERM as a crash.
os.environ.update(RAY_ENABLE_AUTO_CONNECT="0", RAY_DISABLE_FAILURE_SIGNAL_HANDLER="1")
