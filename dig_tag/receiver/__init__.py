"""The OTLP/HTTP receiver behind `dig-tag serve`."""
