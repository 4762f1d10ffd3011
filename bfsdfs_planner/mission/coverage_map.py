"""The former names of `CoverageRecord`."""

from .record import CoverageRecord

CoverageMap = CoverageRecord
JobRecord = CoverageRecord
