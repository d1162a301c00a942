"""What the tables share."""

from typing import Any

from sqlalchemy import BigInteger, Column, ForeignKey, Integer, MetaData, Text

metadata = MetaData()
WIDE_ID = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only an INTEGER, which has 64 bits there


def required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def project_column() -> Column[Any]:
    return Column("project_id", Integer, ForeignKey("projects.id", ondelete="CASCADE"), nullable=False)


def session_column(*, key: bool = False) -> Column[Any]:
    return Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, primary_key=key)
