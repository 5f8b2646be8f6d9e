# The kit: Python, Git and the supervisor, with their own loader, so that they run in any Linux image.
FROM debian:bookworm-slim
RUN command -v git && command -v python3 || \
    { apt-get update && apt-get install --yes --no-install-recommends git python3; }
RUN set -e; mkdir -p /opt/wmtpub; cd /opt/wmtpub; mkdir bin lib libexec; \
    cp -L /usr/bin/python3 /usr/bin/git libexec; \
    cp -rLp /usr/lib/python3.11 lib; rm -rf lib/python3.11/config-* lib/python3.11/sitecustomize.py; \
    ldd libexec/* lib/python3.11/lib-dynload/*.so | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs cp -Lt lib; \
    for name in libstdc++.so.6 libgcc_s.so.1 libpthread.so.0 libdl.so.2 librt.so.1 libutil.so.1; \
        do cp -L /usr/lib/*-linux-gnu/$name lib; done; \
    ln -s "$(basename lib/ld-linux*)" lib/ld.so; \
    for program in bin/python3 bin/git; do \
        printf '#!/bin/sh\nexec %s/lib/ld.so --library-path %s/lib %s/libexec/%s "$@"\n' \
            $PWD $PWD $PWD ${program#*/} > $program; chmod +x $program; done
COPY . /opt/wmtpub/lib/python3.11/guest
RUN python3 -m compileall -q /opt/wmtpub/lib/python3.11/guest
