# Corners are x, y in metres, in the map's frame. Rename, reorder or redraw the rooms as you like.
# Where polygons overlap, the smaller has the floor. To split a room, add a smaller one inside it.
# To merge two rooms, give one a list of both polygons.
format_version: 1
rooms:
  - name: room_1
    polygon: [[0.1, 0.1], [5.95, 0.1], [5.95, 4.25], [0.1, 4.25]]  # as found, ac6e6104
  - name: room_2
    polygon: [[10.3, 0.1], [10.3, 4.25], [5.95, 4.25], [5.95, 0.1]]  # as found, 5eefe996
  - name: room_3
    polygon: [[10.9, 4.25], [10.9, 5.75], [0.5, 5.75], [0.5, 4.25]]  # as found, b5517059
  - name: room_4
    polygon: [[0.1, 8.9], [0.1, 5.75], [4.4, 5.75], [4.4, 8.9]]  # as found, 17c57008
  - name: room_5
    polygon: [[4.5, 8.9], [4.5, 5.75], [7.0, 5.75], [7.0, 8.9]]  # as found, 646d3f45
  - name: study
    polygon: [[7.1, 8.9], [7.1, 5.75], [10.9, 5.75], [10.9, 8.9]]  # as found, f674927d
  - name: rug
    polygon: [[3.0, 1.0], [5.0, 1.0], [5.0, 3.0]]
