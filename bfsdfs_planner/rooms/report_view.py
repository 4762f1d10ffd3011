"""The former home of `ReportView`."""

from .figures import ReportView

__all__ = ["ReportView"]
