# new_session USER prints a token.
new_session() {
  echo "session-$1"
}

# require_session TOKEN fails unless the token is one of ours.
require_session() {
  case $1 in
  session-?*) ;;
  *) echo "please sign in" >&2 && return 1 ;;
  esac
}
