"""Judge a client's security tokens with the system's GSSAPI.

Reads a line of hex with the channel binding (or none), then one for each token.
Answers each token with "continue:HEX:", "done:HEX:client name" or "failed::why".
"""
import sys

import gssapi

binding = bytes.fromhex(sys.stdin.readline())
context = gssapi.SecurityContext(
    usage="accept",
    channel_bindings=gssapi.raw.ChannelBindings(application_data=binding) if binding else None,
)
for line in sys.stdin:
    try:
        token = (context.step(bytes.fromhex(line)) or b"").hex()
        if context.complete:
            print("done", token, str(context.initiator_name).rstrip("\0"), sep=":", flush=True)
        else:
            print("continue", token, "", sep=":", flush=True)
    except gssapi.exceptions.GSSError as error:
        print("failed", "", error, sep=":", flush=True)
