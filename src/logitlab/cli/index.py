"""The commands, by the question that they answer.

Each is the module of its name. Its docstring heads its help, `add_arguments(parser)` declares its flags, and
`run(args)` returns its exit code.
"""

QUESTIONS = {
    "What do these settings do to the next token?": {
        "show": "theory against measured",
        "sweep": "one row a temperature, or a value of any sampler",
        "solve": "the temperature that gives an entropy or a top probability",
        "tour": "a guided lesson in the app",
    },
    "What do they do to whole answers?": {
        "answers": "the likeliest answers, against sampled ones",
        "study": "which settings are best for these prompts",
        "score": "the chain rule over one text, and its loops",
    },
    "What do they mean in another engine?": {
        "compare": "the same numbers in several engines",
        "port": "the settings that give the same distribution there",
    },
    "Does a server sample as it was asked to?": {
        "audit": "from many draws",
        "replay": "from one answer and its seed, token for token",
    },
    "How do two models differ?": {
        "diff": "KL, and how often they draw the same token",
        "capture": "save a model's logits, to open or compare later",
    },
}
COMMANDS = tuple(name for commands in QUESTIONS.values() for name in commands)
