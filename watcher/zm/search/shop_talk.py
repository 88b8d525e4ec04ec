"""What is said in any software project. A prompt that resembles this resembles many memories for no good reason."""

SHOP_TALK = (
    "I changed the code and the tests pass now.",
    "The build failed with an error message.",
    "This function takes two arguments and returns a value.",
    "Let me look at the file and check what it does.",
    "The changes are committed on the current branch.",
    "Please review this and tell me if anything is wrong.",
    "There is a bug here that still needs a fix.",
    "We should refactor this class to make it simpler.",
    "The script reads its input and prints the output.",
    "Run the command again in the terminal.",
    "A new option was added to the configuration.",
    "The loop goes over each item in the list.",
    "The string is converted to a number.",
    "Update the documentation and the comments.",
    "The user clicks a button on the page.",
    "The server handles the request and sends a response.",
    "That is how the current implementation works.",
    "Remove the old method, which is no longer used.",
    "The module is imported from another directory.",
    "Here is an example that explains the difference.",
    "What would be the best approach for this feature?",
    "The variable has the wrong name and type.",
    "The data is saved and loaded again later.",
    "Yes, that makes sense, so let's do it next.",
    "Commit these changes and push the branch.",
    "Rebase this on main and resolve the merge conflicts.",
    "Open a pull request and go through the review comments.",
    "What changed in the last few commits in this git repository?",
    "Why is this test failing?",
    "Add some tests for that and run them all.",
    "I get this error when I run it, can you investigate?",
    "Look at the logs and find out what went wrong.",
    "The linter and the type checker complain about this line.",
    "Make a plan first, then implement it step by step.",
    "Write a function that computes this and returns the result.",
    "Sort the array and remove the duplicates.",
    "Explain how this algorithm works and how fast it is.",
    "What does this syntax mean in this language?",
    "Rename this and move it to another file.",
    "Simplify this condition so that it is easier to read.",
    "Parse the text and split it into words.",
    "Walk the tree recursively and visit every node.",
    "Give me a shell command that does this.",
    "Fix the layout and the styling of this web page.",
    "The element is in the wrong place when I scroll.",
    "Show an icon and an animation in the menu.",
    "Correct the spelling and the wording of this paragraph.",
    "Define a class with these fields and a constructor.",
    "What is the difference between these two?",
    "Calculate the sum and the average of these numbers.",
    "Read the JSON file and check its format.",
    "Is this still needed, or can we delete it?",
    "Thanks, that looks good.",
    "No, that is not what I meant.",
    "Hello, can you help me with something?",
    "Wait a moment, I need to think about it.",
)

_EVERYDAY_WORDS = frozenset(
    """
    able accept access action actual add address allow already alternative always another answer anything app appear
    append application apply approach argument around array ask assign attribute automatic available avoid back bad
    bar base basic become begin behavior behaviour best better big binary bit block body boolean bottom box branch
    break bring broken bug build button byte call case catch cause change char character check child choose class
    clean clear click client close code collection column come command comment commit common compare complete
    component compute condition config configuration constant contain content context continue convert copy correct
    count create current custom data date day debug default define definition delete describe description detail
    dictionary difference different directory display doc document double drop duplicate easy edit element else empty
    enable end enough enter entry equal error even event every everything exact example except exception exist exit
    expect explain expression extra fail failure false fast feature field file fill filter final find finish first fix
    flag folder follow form format found frame free full function general generate get give global go good got great
    group half handle handler happen hard head header help helper hide high hold id idea implement implementation
    import improve include index info information initial inner input insert inside instance instead int integer
    interface issue item iterate join keep key kind know label large last later layout leave left length less level
    library like limit line link list little load local lock log logic long look loop low made main make manual many
    map mark match may maybe mean menu merge message method might miss mode model modify module move much multiple
    must name need nested never new next node none normal note nothing null number object offset often ok okay old one
    open operation option order original output outside package page pair parameter parent parse part pass path
    pattern per place plain plan point pointer position possible prefer previous print problem process program project
    proper property provide pull push put question quick quite raise random range rather read ready real really reason
    receive record reference remove rename repeat replace repo report repository request require reset response rest
    result return reverse review right root row rule run save say screen script search second section see seem select
    send separate sequence server service session set setting several share short show side signal simple since single
    size skip slow small something sort source space specific split stack standard start state statement static status
    stay step still stop store stream string struct structure style support sure switch symbol system tab table tag
    take target task tell template test text thank thing think three time title today together token tool top total
    track tree true try tuple turn two type unit unless update use user usual valid value variable version via view
    wait want warn warning way well whether whole window within without word work wrap write written wrong yes yet
    zero
    """.split()  # noqa: SIM905
)
# An ending, and what it replaced.
_ENDINGS = (("ies", "y"), ("ing", "e"), ("ed", "e"), *((each, "") for each in ("", "s", "es", "ed", "ing", "er", "ly")))


def is_everyday(word: str) -> bool:
    """Returns whether the word is common in any project, however rare it is among the memories of this one."""
    stems = [word.removesuffix(ending) + replaced for ending, replaced in _ENDINGS if word.endswith(ending)]
    undoubled = [stem[:-1] for stem in stems if stem != word and stem[-1:] == stem[-2:-1]]
    return not _EVERYDAY_WORDS.isdisjoint(stems + undoubled)
