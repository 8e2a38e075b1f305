// Reviews the uncommitted changes, and fixes and reviews again until they pass.

muster.takesArgs("rounds", "reviewer", "worker");
return reviewLoop(goal || "the changes below");
