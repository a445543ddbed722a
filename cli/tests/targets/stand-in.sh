#!/bin/sh
# A compiler with one fault, for tests. Usage: stand-in.sh FAULT INPUT OUTPUT [PASS...]
# It notes its processes and its folder in $NOTES, so that a test can see that they are gone.
fault=$1 input=$2 output=$3
echo $$ >>"$NOTES/processes"
[ "$fault" = __runner ] && exec "$SHADERSMITH" "$@"
pwd >>"$NOTES/folders"
touch litter "$TMPDIR/more-litter"
sleep 600 &
echo $! >>"$NOTES/processes"

case $fault in
none) cp "$input" "$output" ;;
crash) kill -SEGV $$ ;;
hang) wait ;;
babble) exec yes ;;
garbage) echo "not a module" >"$output" ;;
truncate) head -c 22 "$input" >"$output" ;;
silent) ;;
wrapper) no-such-compiler "$input" ;;
refuse) cat "$NOTES/message"; exit 1 ;;
abort) cat "$NOTES/message" >&2; kill -ABRT $$ ;;
flaky)
  [ $(($(wc -l <"$NOTES/folders") % 3)) = 1 ] && kill -SEGV $$
  cp "$input" "$output" ;;
passes) shift 3; echo "error: $*"; exit 1 ;;
opcode) spirv-dis "$input" | sed s/OpISub/OpIAdd/ | spirv-as --target-env vulkan1.1 -o "$output" - ;;
mistype) spirv-dis "$input" | sed s/OpISub/OpFSub/ | spirv-as --target-env vulkan1.1 -o "$output" - ;;
esac
