# Run as `sh gate.sh AWAITED_FILE PROGRAM...`, before each of the agent's shell commands.
# It starts the program only if the payload holds all the words of one line of the file, which lists the commands that
# memories wait for. Most commands therefore cost no Python start.
awaited=$1
shift
payload=$(cat) # In any case, since a client may take a closed pipe for a fault.

case $payload in
    # Cursor also runs Claude Code's hooks. No call is held back there, and some builds block one if the reply is empty.
    *'"cursor_version":'*)
        echo '{}'
        exit 0
        ;;
esac

[ -r "$awaited" ] || exit 0
while read -r words; do
    for word in $words; do
        case $payload in
            *"$word"*) ;;
            *) continue 2 ;;
        esac
    done
    printf %s "$payload" | "$@"
    exit 0
done <"$awaited"
