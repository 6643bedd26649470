"""The papers' tables and figures, as resumable sets of training runs."""
