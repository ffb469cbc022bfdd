"""The flags that name a model."""

from argparse import ArgumentParser, Namespace

from logitlab.errors import LogitlabError
from logitlab.models.connect import ModelSpec

NAME_A_MODEL = "Give --model NAME_OR_FOLDER, --url http://host:port/v1, or --model toy"


def add_model(parser: ArgumentParser, needs_url: bool = False) -> None:
    group = parser.add_argument_group("model")
    local = "" if needs_url else "a Hugging Face name, a folder, or toy; with --url, "
    group.add_argument("--model", metavar="NAME", help=f"{local}the server's model, if it has several")
    group.add_argument(
        "--url", required=needs_url, help="an OpenAI-compatible server, such as http://localhost:8080/v1"
    )
    group.add_argument("--chat", action="store_true", help="send the prompt as a user's turn in a chat")
    group.add_argument("--extra-body", metavar="JSON", help="fields to add to each request to the server")
    group.add_argument("--proxy", metavar="URL", help="reach the server through this HTTP proxy")


def model_spec(args: Namespace, has_other_server: bool = False) -> ModelSpec | None:
    """None when the flags name no model."""
    for flag in ("model", "url"):
        if getattr(args, flag) == "":  # as from an unset shell variable
            raise LogitlabError(f"--{flag} is empty", hint=NAME_A_MODEL)
    if not (args.url or has_other_server) and (args.extra_body is not None or args.proxy is not None):
        raise LogitlabError("--extra-body and --proxy are for a server", hint="Add --url")
    if args.model or args.url:
        return ModelSpec(args.model, args.url, args.chat, args.extra_body, args.proxy)
    if args.chat:
        raise LogitlabError("--chat needs a model", hint="Add --model or --url")
    return None


def needed_model(args: Namespace, command: str) -> ModelSpec:
    if (spec := model_spec(args)) is None:
        raise LogitlabError(f"{command} needs a model", hint=NAME_A_MODEL)
    return spec
