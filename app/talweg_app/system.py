"""What Qt needs from a Linux system. It uses only the standard library: set-up runs it first."""

import ctypes
import os
import shutil
import sys

# Each library, and its package for apt-get, dnf and pacman.
_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": ("fontconfig", "fontconfig", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-render-util.so.0": (
        "libxcb-render-util0",
        "xcb-util-renderutil",
        "xcb-util-renderutil",
    ),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
}
_TEST_PROGRAMS = {
    "Xvfb": ("xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"),
    "xdotool": ("xdotool", "xdotool", "xdotool"),
    "openbox": ("openbox", "openbox", "openbox"),
    "git": ("git", "git", "git"),
}
_INSTALLERS = (
    ["apt-get", "install", "-y", "--no-install-recommends"],
    ["dnf", "install", "-y"],
    ["pacman", "-S", "--needed", "--noconfirm"],
)


def missing(*, for_tests: bool = False) -> dict[str, tuple[str, str, str]]:
    if sys.platform != "linux":
        return {}
    absent = {name: packages for name, packages in _LIBRARIES.items() if not _loads(name)}
    programs = _TEST_PROGRAMS.items() if for_tests else ()
    return absent | {name: packages for name, packages in programs if not shutil.which(name)}


def install_command(absent: dict[str, tuple[str, str, str]]) -> list[str] | None:
    """The command that installs the missing libraries, or None for an unknown package manager."""
    for index, installer in enumerate(_INSTALLERS):
        if shutil.which(installer[0]):
            return [*installer, *sorted({packages[index] for packages in absent.values()})]
    return None


def display_advice(complaint: str) -> str:
    """What to do when Qt cannot open a window."""
    headless = "`talweg train` and `talweg predict` need no window."
    if absent := missing():
        command = install_command(absent)
        how = f"sudo {' '.join(command)}" if command else ", ".join(absent)
        return f"The window lacks some system libraries. Install them:\n  {how}\n{headless}"
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return (
            "There is no display to open the window on. Start Talweg from a desktop, or connect "
            f"with `ssh -X`. {headless}"
        )
    return f"Cannot open the window ({complaint.strip()}). Check the display's settings. {headless}"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
