#!/bin/sh
# Writes a read-only Podman image store in which ROOT is the one layer of localhost/pinfold/base.
# The layer's folder is left empty: the VM mounts the disk there, so nothing is imported.
# usage: describe-base.sh ROOT TAR-SPLIT STORE
set -eu
root=$1 tar_split=$2 store=$3

digest() { sha256sum "$1" | cut -d' ' -f1; }
size() { stat -c %s "$1"; }
now=$(date -u +%FT%TZ)
mkdir -p "$store/overlay/l" "$store/overlay-layers" "$store/overlay-images"
cd "$store"

# With the archive's headers kept, Podman can put the layer together again for `save` and `push`.
tar --create --numeric-owner --file /tmp/layer.tar --directory "$root" .
layer=$(digest /tmp/layer.tar)
layer_size=$(size /tmp/layer.tar)
"$tar_split" disasm --no-stdout --output "overlay-layers/$layer.tar-split.gz" /tmp/layer.tar
rm /tmp/layer.tar

link=PINFOLDBASEPINFOLDBASEPINF
mkdir -p "overlay/$layer/diff"
printf %s $link >"overlay/$layer/link"
ln -s "../$layer/diff" overlay/l/$link
cat >overlay-layers/layers.json <<END
[{"id":"$layer","created":"$now","uidset":[0],"gidset":[0],
  "diff-digest":"sha256:$layer","diff-size":$layer_size,
  "compressed-diff-digest":"sha256:$layer","compressed-size":$layer_size}]
END

cat >/tmp/config <<END
{"created":"$now","architecture":"$(dpkg --print-architecture)","os":"linux",
 "config":{"Env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],"Cmd":["bash"]},
 "rootfs":{"type":"layers","diff_ids":["sha256:$layer"]},
 "history":[{"created":"$now","created_by":"mmdebstrap"}]}
END
config=$(digest /tmp/config)
cat >/tmp/manifest <<END
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
 "config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":"sha256:$config","size":$(size /tmp/config)},
 "layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":"sha256:$layer","size":$layer_size}]}
END
manifest=$(digest /tmp/manifest)

# The store names the file for a key that has a colon in it "=" and the key in base64.
mkdir "overlay-images/$config"
cp /tmp/config "overlay-images/$config/=$(printf %s "sha256:$config" | base64 -w0)"
cp /tmp/manifest "overlay-images/$config/=$(printf %s "manifest-sha256:$manifest" | base64 -w0)"
cp /tmp/manifest "overlay-images/$config/manifest"
cat >overlay-images/images.json <<END
[{"id":"$config","digest":"sha256:$manifest","names":["localhost/pinfold/base:latest"],
  "layer":"$layer","metadata":"{}","created":"$now",
  "big-data-names":["sha256:$config","manifest-sha256:$manifest","manifest"],
  "big-data-sizes":{"sha256:$config":$(size /tmp/config),
    "manifest-sha256:$manifest":$(size /tmp/manifest),"manifest":$(size /tmp/manifest)},
  "big-data-digests":{"sha256:$config":"sha256:$config",
    "manifest-sha256:$manifest":"sha256:$manifest","manifest":"sha256:$manifest"}}]
END
touch overlay-layers/layers.lock overlay-images/images.lock
chmod -R a+rX .
