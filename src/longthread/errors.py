"""The one exception that is meant for the user's eyes."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix."""
