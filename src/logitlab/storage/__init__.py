"""Files on disk, and every format that logitlab stores."""
