"""Planning of a study before it incurs cost: power (§7.3), the bill of materials (§11.2) and its status."""
