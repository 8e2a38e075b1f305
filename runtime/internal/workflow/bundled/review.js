// Reviews the uncommitted changes, and fixes and reviews again until they pass.

return reviewLoop(goal || "the changes below");
