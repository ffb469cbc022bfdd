"""The flags that name a model."""

from argparse import ArgumentParser, Namespace

from logitlab.errors import LogitlabError
from logitlab.models.connect import ModelSpec

NAME_A_MODEL = "Give --model NAME_OR_FOLDER, --url http://host:port/v1, or --model toy"


def add_model(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        metavar="NAME",
        help="a Hugging Face name, a folder, or toy; with --url, the server's model",
    )
    group.add_argument("--url", help="an OpenAI-compatible server, such as http://localhost:8080/v1")
    group.add_argument("--chat", action="store_true", help="send the prompt as a user's turn in a chat")


def model_spec(args: Namespace) -> ModelSpec | None:
    """None when the flags name no model."""
    for flag in ("model", "url"):
        if getattr(args, flag) == "":  # as from an unset shell variable
            raise LogitlabError(f"--{flag} is empty", hint=NAME_A_MODEL)
    if args.model or args.url:
        return ModelSpec(args.model, args.url, args.chat)
    if args.chat:
        raise LogitlabError("--chat needs a model", hint="Add --model or --url")
    return None
