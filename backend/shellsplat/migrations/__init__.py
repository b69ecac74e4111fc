"""Opens what earlier releases stored. Every conversion of an old format stands here."""
