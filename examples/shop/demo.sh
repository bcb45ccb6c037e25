#!/bin/sh
# Applies the shop and shows it converge. `make demo` runs this on the embedded control plane.
set -eu
: "${HEARTH_LOCAL_DIR:?is not set. Run this through make demo}"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show kubectl apply -f "$(dirname "$0")/stack.yaml"

printf '\n$ kubectl get stack shop --watch\n'
kubectl get stack shop --watch &
watcher=$!
trap 'kill "$watcher" 2>/dev/null || true' EXIT
trap 'exit 130' INT TERM
if ! kubectl wait stack/shop --for=condition=Ready --timeout=2m >/dev/null; then
    show kubectl describe stack shop
    exit 1
fi
sleep 0.3 # The watch prints its last line a moment after the wait ends.
kill "$watcher"
trap - EXIT

show kubectl get stackresources
show kubectl get pods
show kubectl get stack shop -o 'jsonpath={.status.outputs}'

cat <<'TEXT'


The control plane is still running. Its Pods are simulated: no container runs. To go on:

  eval "$(.venv/bin/hearth local env --dir .hearth/local)"
  kubectl describe stack shop
  kubectl patch stack shop --type merge -p '{"spec": {"parameters": {"replicas": 3}}}'
  kubectl delete stack shop
  hearth local down
TEXT
