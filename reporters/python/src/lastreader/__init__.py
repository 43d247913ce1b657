"""Tells a lastreader service which fields a Kafka consumer reads. It sends names, never values."""

from lastreader._consumer import Consumer
from lastreader._options import Options
from lastreader._reporter import Reporter

__all__ = ["Consumer", "Options", "Reporter"]
