"""API replies, whole or streamed, recognised by their structure."""

from logitlab.readers.replies.reader import error_message, find_reply, read_reply

__all__ = ["error_message", "find_reply", "read_reply"]
