#!/bin/bash
# Records the README's picture from the real RViz. It needs xdotool and ffmpeg:
#   xvfb-run -s "-screen 0 1300x850x24" docs/record_demo.sh docs/images/rviz.gif
# The recording is slow and is played five times as fast, so that software rendering keeps up.
set -em
folder=$(mktemp -d)
ros2 launch bfsdfs_planner demo.launch.py speed:=2 > "$folder/log" 2>&1 &
demo=$!
trap 'kill -INT $demo; wait; rm -r "$folder"' EXIT

point() { xdotool mousemove $(($1 - 1)) "$2" sleep 0.7 mousemove "$1" "$2" sleep 1; }
click() { point "$1" "$2"; xdotool click "${3:-1}" sleep 1; }
swap() { click 825 785 3; click 900 472; click 1060 $((472 + 25 * $1)); }  # by its row in the menu

timeout 120 sh -c "until grep -q 'create a map' '$folder/log'; do sleep 1; done"
ros2 param set --no-daemon --spin-time 5 /bfsdfs_planner replay_rate 1100.0
ffmpeg -v error -nostdin -f x11grab -framerate 2 -video_size 920x760 -i "$DISPLAY+364,60" \
    -c:v ffv1 "$folder/demo.mkv" &
recorder=$!

sleep 17
swap 1; sleep 13  # dfs
swap 4; sleep 7  # astar
click 295 42; click 1075 660; sleep 12  # a new goal
swap 9; sleep 45  # sweep

kill -INT $recorder
wait $recorder || true
# A menu that closes leaves a black patch until RViz draws again; those frames are dropped.
ffmpeg -v error -nostdin -y -i "$folder/demo.mkv" -r 10 -filter_complex \
    "setpts=PTS/5, scale=736:-1:flags=area,
     blackframe=0, metadata=select:key=lavfi.blackframe.pblack:value=17:function=less, split [a][b];
     [a] palettegen=96 [colours]; [b][colours] paletteuse=dither=none:diff_mode=rectangle" "$1"
