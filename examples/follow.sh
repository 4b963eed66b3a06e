#!/bin/sh
# Prints what lands or is blocked, until Ctrl-C. Usage, in a repository: sh follow.sh
cohorte events --json --follow --kind feature.landed,feature.blocked,run.finished |
  jq --unbuffered --raw-output '"\(.kind) \(.feature // .run)"'
