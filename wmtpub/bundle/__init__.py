"""The stored form of evidence: bags, ledgers, sealing, archives, signatures and timestamps."""
