"""Builds the extension against the libvixclient that is installed."""

import shlex
import subprocess
import sys
from glob import glob

from setuptools import Extension, setup


def pkg_config(option):
    try:
        answer = subprocess.check_output(
            ["pkg-config", option, "vixclient"], text=True)
    except (OSError, subprocess.CalledProcessError):
        sys.exit("pkg-config does not find libvixclient: run vixd's `make "
                 "install`, and put PREFIX/lib/pkgconfig in PKG_CONFIG_PATH")
    return shlex.split(answer)


setup(
    version=pkg_config("--modversion")[0],
    ext_modules=[Extension(
        "vixclient._native",
        sorted(glob("native/*.c")),
        depends=glob("native/*.h"),
        libraries=["m"],
        extra_compile_args=pkg_config("--cflags"),
        extra_link_args=pkg_config("--libs"),
        py_limited_api=True,
    )],
)
