# Completion for muster in fish.
function __muster_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l typed (commandline -ct)
    set -l path (string replace -r -- '^--[^=]*=' '' "$typed")
    for line in (muster __complete -- $words "$typed" 2>/dev/null)
        switch $line
            case ':files*'
                __fish_complete_path "$path"
            case ':folders*'
                __fish_complete_directories "$path"
            case '*'
                printf '%s\n' $line
        end
    end
end
complete -c muster -f -a '(__muster_complete)'
