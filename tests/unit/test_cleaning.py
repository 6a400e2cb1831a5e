import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.text.cleaning import clean

BARE = "My card was charged twice."
RUSSIAN = "Деньги списали дважды."
CHINESE = "我的卡被扣了两次款。"


@pytest.mark.parametrize(
    "wrapped",
    [
        "<html><head><style>p {color: red}</style></head><body><p>My <b>card</b> was&nbsp;charged"
        " twice.</p><!-- tracking --><img src='x.png'><script>if (a<b) go()</script></body></html>",
        f"<div>{BARE}</div><div>Thanks,<br>Ann Lee<br>+1 415 555 0100</div>"
        "<div>On Mon, Jan 4, 2027 at 9:00, Help wrote:</div><blockquote><p>Old</p></blockquote>",
        f"<p>{BARE}</p>\n\nOn Monday, Bob wrote:\n> Old news\n\n--\nAnn Lee\nAcme Corp",
        f"<div>{BARE}<br><br>On Mon, 4 Jan 2027, Bob &lt;b@x.org&gt; wrote:<br>&gt; Old</div>",
        "&lt;p&gt;My card was charged twice.&lt;/p&gt;",
        f"From: ann@x.org\r\nTo: help@y.org\r\nX-Mailer: Mutt\r\n\r\n{BARE}",
        f"Subject: Re: Fwd: {BARE}\nFrom: Ann\nMessage-ID: <1@x.org>\n\n",
        f"{BARE}\n\nOn Mon, Jan 4, 2027 at 9:00 AM Help Desk <\nhelp@y.org> wrote:\n\n> Old\n>> er",
        f"In article <1@x.org> bob@x.org (Bob) writes:\n: Old news\n\n{BARE}",
        f"{BARE}\n\n-----Original Message-----\nFrom: Help\nSent: Monday\n\nOld news",
        f"{BARE}\n________________\nFrom: Help\nSent: Monday\nSubject: Bikes\n\nOld news",
        f"{BARE}\n\nOn 4 Jan 2027, at 09:00, Help wrote:\nOld news without marks",
        f"---------- Forwarded message ---------\nFrom: a@x.org\nDate: Monday\n\n{BARE}",
        f"{BARE}\n\nBest regards,\nAnn Lee\nHead of Sales | Acme Inc.\nwww.acme.example",
        f"{BARE}\n-- \nAnn Lee   | ann@x.org\nIt is never too late to have a motto.",
        f"{BARE}\n\nAnn Lee\nAcme Corp\nTel: (415) 555-0100",
        f"{BARE}\n\nSent from my iPhone",
        f"{BARE} Sent from my iPhone",
        f"{BARE}\n\nCheers, Ann\n\nThis email and its files are confidential.\nDelete it.",
    ],
)
def test_a_wrapped_ticket_becomes_the_bare_text(wrapped):
    assert clean(wrapped) == BARE


@pytest.mark.parametrize(
    ("bare", "wrapping"),
    [
        (RUSSIAN, "\n\nС уважением,\nИван Петров\nменеджер по продажам\n+7 912 345-67-89"),
        (RUSSIAN, "\n\nпн, 4 янв. 2027 г. в 10:00, Банк <help@bank.ru>:\n> Старое письмо"),
        (RUSSIAN, "\n\n04.01.2027 10:00, Банк пишет:\n> Старое\n\nОтправлено с iPhone"),
        (RUSSIAN, "\n\nОт: Банк\nКому: Иван\nТема: Кредит\n\nСтарое письмо"),
        (CHINESE, "\n\n此致\n敬礼\n张三\n北京某某科技有限公司\n电话：13812345678"),
        (CHINESE, "\n\n在 2027年1月4日，客服 写道：\n> 旧的内容\n\n发自我的iPhone"),
        (CHINESE, "\n\n------------------ 原始邮件 ------------------\n发件人：客服\n\n旧的内容"),
    ],
)
def test_russian_and_chinese_mail_habits_are_removed(bare, wrapping):
    assert clean(bare + wrapping) == bare


@pytest.mark.parametrize(
    "text",
    [
        "How do I centre a <div> inside a <p>?",
        "Cast List<int> to List<string> if a < b and c > d",
        "Why does <br> not break the line?",
        "My plugin ignores the <!--more--> tag",
        "Maven rejects <version>1.0</version>",
        "See /search?a=1&copy=2 at AT&T",
        "Hello\nThanks,\nthe lock is still broken and I cannot end my ride.",
        "你好\n谢谢\n我的订单还没有到",
        "Добрый день\nСпасибо,\nно карта всё равно не работает",
        "From: London\nTo: Paris\nThe train was cancelled",
        "Two things\n--\nthe app crashes when I pay",
        "This fails:\n>>> import foo\nSQL> select 1\n} else {\n| grep x",
        "On Monday your agent wrote:\nrefund approved. It never came.",
        "Sent from my iPhone but the photo never arrived",
        "Cannot sign in.\nGet mail working again",
    ],
)
def test_a_real_message_is_left_alone(text):
    assert clean(text) == text


def test_tags_that_a_page_talks_about_survive():
    text = "<p>Why is <code>&lt;div&gt;x&lt;/div&gt;</code> wider than a <span> or List<int>?</p>"
    assert clean(text) == "Why is <div>x</div> wider than a <span> or List<int>?"


def test_inline_answers_survive():
    text = "Bob wrote:\n> Which model?\nThe red one.\n> Since when?\nSince May."
    assert clean(text) == "The red one.\nSince May."


def test_a_postscript_survives_the_signature():
    text = f"{BARE}\nThanks,\nAnn\nP.S. The app crashes too."
    assert clean(text) == f"{BARE}\nP.S. The app crashes too."


def test_a_form_keeps_the_message_below_its_contact_details():
    assert BARE in clean(f"New ticket\n------\nAnn Lee\nann@x.org\n{BARE}")


def test_a_title_above_an_address_is_the_message_after_a_greeting():
    assert clean("Hi team,\n\nRefund Request\nann@x.org") == "Hi team,\n\nRefund Request\n***"


def test_a_forwarded_message_is_kept_without_its_banner():
    text = f"FYI\n\nBegin forwarded message:\n\nFrom: a@x.org\nSubject: Billing\n\n{BARE}"
    assert clean(text).split() == ["FYI", "Billing", *BARE.split()]


def test_a_message_that_is_only_a_quote_keeps_the_quote():
    assert clean(f"On 4 Jan 2027, at 09:00, Ann wrote:\n> {BARE}") == BARE
    assert clean(f"Subject: Re: Billing\n\n> {BARE}") == f"Billing\n\n{BARE}"


def test_entities_that_lost_their_ampersand_are_mended():
    assert clean("Tiger #39;s  quot;win quot; &amp; loss") == 'Tiger\'s "win" & loss'


def test_the_subject_is_masked_too():
    assert clean("Subject: ann@x.org is locked\n\nHelp") == "*** is locked\n\nHelp"


FRAGMENTS = ["<p>", "</p>", "<br>", "> ", "\n", "--", "Thanks,", "Ann", "From: a@x.org", "Re:", " "]
FRAGMENTS += ["Subject:", "wrote:", "&nbsp;", "<style>", "</style>", "Sent from my iPhone", "🙂"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)).map("".join))
def test_cleaning_never_empties_a_text(text):
    assert bool(clean(text)) == bool(text.strip())
