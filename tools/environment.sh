# Sourced: goes to the project's root, installs what the tests need, and activates .venv.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

packages=(
    build-essential git python3-dev python3-venv # pesq is built from source
    espeak-ng ffmpeg libspeexdsp1 sox            # outside voices, decoders and peers
    alsa-utils jackd2 libasound2-plugins libportaudio2 pulseaudio pulseaudio-utils
    dbus libspa-0.2-modules pipewire pipewire-pulse wireplumber
    locales systemd
)
tools/install-packages "${packages[@]}"

[[ -d .venv ]] || python3 -m venv .venv
source .venv/bin/activate
[[ -x .venv/bin/uv ]] || pip install --quiet uv
uv pip install --quiet --editable '.[test]'
