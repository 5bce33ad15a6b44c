# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernel's own tests of network drivers. We pass each case that qede passes, and those listed.
# job: --guests 2
set -eu

source tests/e2e/lib/extras.sh

with_packages selftests bpftool libbpf-dev python3-yaml
linux=$(scripts/setup/kernel.sh stock)/../source
tests=$extras/linux/tools/testing/selftests

build() {
	local name
	mkdir -p "$extras/linux"
	tar -C "$linux" -c tools/{net,include,testing/selftests/{net/lib,drivers/net,kselftest.h}} \
		Documentation/netlink | tar -C "$extras/linux" -x
	for name in net/lib/{csum,xdp_helper} drivers/net/napi_id_helper; do
		gcc -O1 -I "$tests" -o "$tests/$name" "$tests/$name.c"
	done
	for name in "$tests"/net/lib/xdp_{dummy,native}.bpf; do
		clang -O2 -g --target=bpf -I "$extras/usr/include" -idirafter /usr/include/x86_64-linux-gnu -c -o "$name.o" "$name.c"
	done
	python3 -m compileall -q "$extras"/{linux,usr/lib/python3}
}

# run DRIVER
run() {
	scripts/lab run --driver "$1" --second-adapter --cpus 4 --memory 2 --timeout 3000 \
		--model={card=small,load=function} "$extras/selftests.sh"
}

# passed DRIVER
passed() {
	grep -v ' # ' "$extras/$1.tap" | sed -n 's/^ok [0-9]* //p' | sort
}

build
run c &
check "the Rust driver gets through the tests" run rust
check "so does the C driver" wait $!
check "we pass all that qede passes" lacks . <(comm -23 <(passed c) <(passed rust))
check "and all that is listed" lacks . \
	<(comm -23 <(grep -v '^#' tests/e2e/expected/selftests.txt | sort) <(passed rust))
for driver in c rust; do
	echo "$driver passes:" && passed $driver | cut -d . -f 1 | uniq -c
done
