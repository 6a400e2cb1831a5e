"""Words that carry grammar or courtesy, never a topic.

The public lists for alphabetic languages hold nouns (English "computer", Russian "деньги",
Spanish "trabajo"), so those languages have short lists of function words here instead.
"""

from collections.abc import Sequence
from functools import cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ENGLISH = word_set("""
    a about above across actually after again against ago ain't all almost along already also
    although always am among an and another any anybody anyone anything anyway anywhere are aren't
    around as at away be became because become becomes been before behind being below beside
    besides between beyond both but by came can can't cannot cant come comes could couldn't couldnt
    did didn't didnt do does doesn't doesnt doing don't done dont down during each either else
    enough especially etc even ever every everybody everyone everything few for from further get
    gets getting give given gives go goes going gone got gotten had hadn't has hasn't hasnt have
    haven't havent having he her here hers herself him himself his how however i if im in indeed
    instead into is isn't isnt it its itself ive just know least less let lets like lot lots made
    make makes making many may maybe me might mine more most mostly much must mustn't my myself
    near need needs neither never no nobody none nor not nothing now of off often on once one ones
    only onto or other others otherwise our ours ourselves out over own per perhaps please probably
    quite rather really said same say saying says see seem seemed seems several shall she should
    shouldn't since so some somebody somehow someone something sometimes somewhere soon still such
    sure take takes tell than that thats the their theirs them themselves then there therefore
    these they thing things think this those though three through throughout thus to together too
    toward towards tried try trying two under unless until up upon us use used uses using very via
    vs want wanted wants was wasn't wasnt way we well went were weren't what whatever whats when
    whenever where whereas wherever whether which while who whoever whom whose why will with within
    without won't wont would wouldn't yes yet you your yours yourself 's 're 've 'll 'd 'm e.g. i.e.
    dear hello hey hi oh ok okay pls plz regards sorry thank thanks thx mr mrs
    able anymore apparently basically certainly completely currently exactly possible simply usually
""")

_RUSSIAN = word_set("""
    без более больше будем будет будете будто буду будут будь бы был была были было быть вам вами
    вас ваш ваша ваше вашего вашей вашем ваши ваших вашу ведь весь во вообще вот все всегда всего
    всей всем всех всю вся всё вы где да даже для до должен должна должно должны другая другие
    других другое другой его ее ей ему если есть еще ещё её же за зачем здесь из или им именно ими
    иногда их каждый как какая какие каким каких какого какое какой каком какую кем ко когда кого
    кому которая которого которое которой котором которую которые который которых кроме кто куда ли
    либо лишь между менее меня мне много мной мог могла могли могу могут мое моего моей моем моему
    можем может можете можно мои моим моих мой мою моя моё моём мы на над надо нам нами нас наш
    наша наше нашего нашей наши наших не него нее ней нельзя нем нему нет неё ни нибудь ним ними
    них ничего но ну нужен нужна нужно нужны об обо один одна однако одно он она они оно опять от
    откуда очень перед по под пока после потом потому почему почти поэтому при про просто раз разве
    сам сама сами самый свое своего своей своем свои своих свой свою своё себе себя сейчас сколько
    со снова та так такая также таки такие такое такой там твой те тебе тебя тем теперь тех то
    тогда того тоже только том тому тот ту туда тут ты уж уже хотел хотела хотелось хотим хоть хотя
    хочет хочу чего чей чем чему через что чтоб чтобы чём эта эти этим этих это этого этой этом
    этому этот эту является делать сделать необходимо здравствуйте привет пожалуйста спасибо
    тобой собой давай давайте некоторые несколько каков какова каковы наверное конечно какими своими
    подскажите скажите добрый але від він вона вони його її які який що щоб це цей чи як також або
""")

# Function words of other languages in the Latin script, and how many can mark a text as foreign.
FEWEST_FOREIGN = 2
FOREIGN = word_set("""
    aber alle als auch auf aus bei beim bereits bitte bzw danke dann dass das dem denn der des
    dich diese diesem diesen dieser dieses doch dort durch ein eine einem einen einer eines er es
    etwas für gegen gibt habe haben hallo hatte hier ich ihm ihn ihnen ihr ihre ihren immer ist
    kann kein keine keinen können mehr mein meine meinem meinen meiner mich muss möchte nach nicht
    nichts noch nur ob oder ohne schon sehr sein seine seit sich sie sind soll und uns unser unsere
    unter vom von vor wann waren warum weil wenn wer werden wie wieder wir wird wo wurde wurden zu
    zum zur zwischen über
    alors au aucun aussi autre aux avais avait avec avez avoir avons bien bonjour ce cela ces cet
    cette chez dans de depuis donc du déjà elle elles en est et fait il ils je la le les leur leurs
    lui mais merci mes moi même ne nos notre nous ont ou où peut peux pourquoi qu quand que quel
    quelle qui sa se ses si sont sous suis sur toujours tous tout toute toutes très tu une vos
    votre vous ça était été être après
    al algo aquí así aunque como cuando cuál cuándo cómo del desde donde dónde el ella ellos entre
    esa ese eso esta estas este esto estos estoy está están fue gracias hace hasta hola las lo los
    mi muy más nada ni nosotros nuestra nuestro otra otro para pero por porque puede puedo qué ser
    sido sobre su sus también tengo tiene toda todas todos una unas uno unos usted ya yo él había
    alla alle anche che ci cui da dal dalla degli dei dell della delle di gli grazie hanno ma mia
    miei mio nel nella perché più posso quando quello questa questo sono sua sul sulla suo può
    ao aos até ela ele eles em essa esse estou foi isso já meu minha muito na nas não obrigado pela
    pelo quem sem seu são também tem tenho uma você
    aan bij dat deze dit een geen heb hebben heeft het hij ik jullie kan maar mijn naar niet nog
    ook te uit voor waarom wij wordt zij zijn
    att det ett från för har inte jag och på som är ikke jeg og til
    ale czy dla jak jestem już mnie moja moje mój nie się tak że bir bu için ile çok değil
    adalah akan dari dengan ini itu saya tidak untuk yang
""")

# Function words abroad, but words, names or acronyms in English.
_ALSO_ENGLISH = word_set("""
    bin bis den die hat man mir mit nun um war ai car comment dont mon non par pas plus pour sans
    son ta ton un con era ha han hay mis sea sin solo soy tan todo ho col sei com dos eu os nas ter
    ben door met om op van wat dan jest
""")

_CHINESE_EXTRA = word_set(
    "没 没有 不能 不会 已经 你好 您好 谢谢 请问 一下 一直 需要 应该 还有 想 太 称为"
)
_LISTED_LANGUAGES = ("zh", "ja", "ko", "ar", "fa", "ur", "he", "el", "hi", "bn", "th")


@cache
def _in_any_language() -> frozenset[str]:
    import stopwordsiso

    listed = {word for word in stopwordsiso.stopwords(_LISTED_LANGUAGES) if not word.isascii()}
    return ENGLISH | _RUSSIAN | FOREIGN | _CHINESE_EXTRA | listed


@cache
def _outside_english() -> frozenset[str]:
    return _in_any_language() | _ALSO_ENGLISH


def stop_words_for(words: Sequence[str]) -> frozenset[str]:
    """The stop words for one text: "die" and "war" count only when its grammar is not English."""
    foreign = FOREIGN.intersection(words)
    if len(foreign) >= FEWEST_FOREIGN and len(foreign) > len(ENGLISH.intersection(words)):
        return _outside_english()
    return _in_any_language()
