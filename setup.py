"""Builds the package for colcon and for pip."""

import os
from glob import glob

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

NAME = "bfsdfs_planner"


class BuildKernels(build_ext):
    """Cython is imported only here, because ROS's build farm runs `setup.py clean` without it."""

    def run(self) -> None:
        from Cython.Compiler import Errors

        # Cython 3 would warn of each function that lacks `noexcept`, which Humble's Cython refuses.
        Errors.LEVEL = 3
        super().run()


# A top-level module, because `colcon test` imports the package from the source folder, where
# nothing is compiled. A plain Extension, because colcon cannot parse what cythonize() prints.
KERNELS = Extension(
    "_bfsdfs_kernels",
    sources=[f"{NAME}/_kernels/_bfsdfs_kernels.pyx"],
    depends=sorted(glob(f"{NAME}/_kernels/**/*.pxi", recursive=True)),
    language="c++",
    # Without fused multiply-adds, ARM and x86 round alike.
    extra_compile_args=["-O3", "-g0", "-fno-math-errno", "-ffp-contract=off"],
)

# Nav2's behaviour trees differ between distributions. Those that fit are installed in config/.
TO_POSE, THROUGH_POSES = {
    "humble": ("humble", "humble"),
    "jazzy": ("jazzy", "jazzy"),
}.get(os.environ.get("ROS_DISTRO", ""), ("jazzy", "kilted"))
TREES = [
    f"config/trees/{TO_POSE}/navigate_to_pose.xml",
    f"config/trees/{THROUGH_POSES}/navigate_through_poses.xml",
]

setup(
    name=NAME,
    version="0.2.0",
    description="Search and full-coverage path planning on occupancy grids, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "_kernels/*.pyx",
            "_kernels/*.pxi",
            "_kernels/*/*.pxi",
            "_kernels/*.pyi",
            "maps/*.txt",
        ]
    },
    ext_modules=[KERNELS],
    cmdclass={"build_ext": BuildKernels},
    install_requires=[
        "numpy>=1.21",
        "scipy",
        "shapely>=1.8",
        "Pillow",
        "PyYAML",
        "matplotlib",
        "tqdm",
    ],
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", [*glob("config/*.*"), *TREES]),
        (f"share/{NAME}/config/robots", glob("config/robots/*.yaml")),
    ],
    entry_points={
        "console_scripts": [
            f"bfsdfs = {NAME}.cli:main",
            f"planner = {NAME}.ros.nodes.planner:main",
            f"mock_map_publisher = {NAME}.ros.nodes.mock_map:main",
            f"robot_simulator = {NAME}.ros.nodes.simulator:main",
            f"path_follower = {NAME}.ros.nodes.follower:main",
            f"mission = {NAME}.ros.nodes.mission:main",
            f"fleet = {NAME}.ros.fleet.node:main",
            f"run_mission = {NAME}.ros.run_mission:main",
            f"check_robot = {NAME}.ros.check_robot:main",
            f"view = {NAME}.ros.nodes.view:main",
            f"open_rviz = {NAME}.ros.rviz.opener:main",
            f"merge_nav2_params = {NAME}.ros.nav2.merge_params:main",
        ]
    },
)
