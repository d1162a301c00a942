"""Asks botocore about the AWS set-up in the environment. Installed settings name this module, so it must stay.

python -m longthread.agents.claude.bedrock             Claude Code's `awsCredentialExport`: a grant for the daemon
python -m longthread.agents.claude.bedrock endpoint    the URL that Claude Code would call
"""

import json
import os
import sys

from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.session import Session

from longthread.agents.aws import Grant


def _region(session: Session) -> str:
    return os.environ.get("AWS_REGION") or session.get_config_variable("region") or "us-east-1"


def endpoint(session: Session) -> str:
    client = session.create_client("bedrock-runtime", _region(session), config=Config(signature_version=UNSIGNED))
    return str(client.meta.endpoint_url)


def credentials(session: Session) -> str:
    """Claude Code signs with the placeholder secret, and the daemon replaces that signature."""
    if not (found := session.get_credentials()):
        raise NoCredentialsError
    keys = found.get_frozen_credentials()
    regions = filter(None, [_region(session), os.environ.get("ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION")])
    token = Grant.derive(keys.access_key, keys.secret_key, keys.token, regions).as_token()
    stand_in = {"AccessKeyId": keys.access_key, "SecretAccessKey": "placeholder", "SessionToken": token}
    return json.dumps({"Credentials": stand_in})


def main() -> None:
    # As in Claude Code's AWS SDK, a named profile outranks keys in the environment.
    session = Session(profile=os.environ.get("AWS_PROFILE") or None)
    try:
        print(endpoint(session) if sys.argv[1:] == ["endpoint"] else credentials(session))
    except (BotoCoreError, ClientError) as fault:
        sys.exit(str(fault))


if __name__ == "__main__":
    main()
