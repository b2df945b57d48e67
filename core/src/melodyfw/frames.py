"""Tables for pandas, which is optional and is imported only when one is asked for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from melodyfw.errors import UserError

if TYPE_CHECKING:
    from pandas import DataFrame


def data_frame(columns: Mapping[str, Any]) -> "DataFrame":
    """A DataFrame with its own copy of these columns."""
    try:
        import pandas
    except ImportError as error:
        raise UserError(
            f"to_pandas needs pandas, which cannot be imported ({error}). "
            "To install it: pip install pandas"
        ) from None
    return pandas.DataFrame(dict(columns), copy=True)
