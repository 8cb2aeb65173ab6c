"""Answers to each bundled exercise: right ones, those right with a caution, and wrong ones."""

JOINED = "FROM course c JOIN teacher t USING (teacher_id)"
SPENT = "FROM customer c JOIN sale s USING (customer_id)"
SALES = "SELECT count(*) FROM sale WHERE"

RIGHT = {
    (1, 1): [
        "select NAME from Student where not age < 25;",
        "SELECT s.name AS who FROM student s WHERE s.age > 24 ORDER BY 1",
        "WITH old AS (SELECT * FROM student WHERE age = 25 OR age > 25) SELECT name FROM old",
        "```sql\nSELECT name FROM student WHERE age >= 25 -- inclusive\n```",
        "<p>SELECT name FROM student</p><p>WHERE&nbsp;age &gt;= 25</p>",
    ],
    (1, 2): [
        "SELECT title FROM course WHERE teacher_id IN (SELECT teacher_id FROM teacher WHERE country = 'France')",
        f"SELECT title {JOINED} WHERE lower(country) = 'france'",
        f"SELECT title {JOINED} WHERE country LIKE 'france'",
        f"SELECT title {JOINED} WHERE country LIKE '%France%'",
        f"SELECT title {JOINED} WHERE upper(trim(country)) = 'FRANCE'",
        'SELECT title FROM course, teacher WHERE course.teacher_id = teacher.teacher_id AND country = "France"',
    ],
    (1, 3): [
        "SELECT count(customer_id) AS n, city FROM customer GROUP BY 2 ORDER BY n DESC",
        "SELECT DISTINCT city, count(*) OVER (PARTITION BY city) FROM customer",
        "SELECT city, count(name) FROM customer GROUP BY city",
    ],
    (2, 1): [
        [("Names of footwear.", "product.name, category"), ("Over 100.", "price")],
        [("Which products cost over 100?", "PRODUCT (price)"), ("Name the shoes among them.", "name, category")],
        [("Which products are footwear?", "name, category"), ("Name those that cost over 100.", "price")],
        '[("List the names.", "product (name)"), ("Only dear footwear.", "product (category, price)")]',
    ],
    (2, 2): [
        [
            ("Who is Yuki Tanaka?", "teacher (name, teacher_id)"),
            ("Which courses are hers?", "course (teacher_id)"),
            ("What are their titles?", "course (title)"),
        ]
    ],
    (2, 3): [
        "SELECT name FROM customer WHERE city = 'Portland' ORDER BY -age",
        "SELECT name FROM customer WHERE city IN ('Portland') ORDER BY age DESC, name",
        "SELECT name FROM (SELECT * FROM customer WHERE city LIKE 'portland') ORDER BY age DESC NULLS LAST",
    ],
    (3, 1): [2, "2", " 2. ", 2.0],
    (3, 2): [
        "SELECT p.name FROM product p LEFT JOIN sale s USING (product_id) WHERE s.sale_id IS NULL",
        "SELECT name FROM product p WHERE NOT EXISTS (SELECT 1 FROM sale WHERE product_id = p.product_id)",
        "SELECT name FROM product LEFT JOIN sale USING (product_id) GROUP BY product_id HAVING count(sale_id) = 0",
        "SELECT name FROM product EXCEPT SELECT name FROM product JOIN sale USING (product_id)",
    ],
    (3, 3): [
        "SELECT title FROM course WHERE teacher_id IN (SELECT teacher_id FROM teacher WHERE name = 'Lucia Moreno')",
        "SELECT title FROM course NATURAL JOIN teacher WHERE name LIKE 'lucia moreno'",
    ],
    (4, 1): [
        "SELECT name FROM teacher WHERE name IN ('Pierre Girard', 'Claire Petit')",
        "SELECT DISTINCT name FROM teacher JOIN course USING (teacher_id) WHERE language = 'French'",
        "SELECT name FROM teacher WHERE country < 'G'",
        "SELECT name FROM teacher WHERE country BETWEEN 'France' AND 'Fz'",
        "SELECT name FROM teacher WHERE substr(country, 1, 2) = 'Fr'",
        "SELECT name FROM teacher WHERE country NOT IN ('Spain', 'Japan', 'Mexico', 'Germany')",
        "SELECT name FROM teacher WHERE country = 'France' LIMIT 1000",
    ],
    (4, 2): ["SELECT language FROM course WHERE course_id > 0", "SELECT ALL language FROM course"],
    (4, 3): [
        f"SELECT sum(amount), name {SPENT} GROUP BY s.customer_id, name",
        "SELECT name, spent FROM customer JOIN (SELECT customer_id, sum(amount) spent FROM sale GROUP BY 1) "
        "USING (customer_id)",
    ],
    (5, 1): [
        "SELECT s.name FROM student s WHERE age > (SELECT AVG(age) FROM student)",
        "select name from teacher where salary > (select avg(fee) as mean from course);",
    ],
    (5, 2): [
        "SELECT name FROM student WHERE age >= 26 AND lower(city) = 'hull'",
        "SELECT name FROM student WHERE student_id IN (SELECT student_id FROM student WHERE age > 25) AND city='Hull'",
    ],
    (5, 3): [
        f"{SALES} sale_date BETWEEN '2023-10-01' AND '2023-12-31'",
        f"{SALES} strftime('%Y-%m', sale_date) IN ('2023-10', '2023-11', '2023-12')",
        f"{SALES} sale_date LIKE '2023-1%'",
        f"{SALES} sale_date >= date('2024-01-01', '-3 months') AND sale_date < '2024-01-01'",
        f"{SALES} sale_date > '2023-09-30' AND sale_date <= '2023-12-31'",
    ],
}

WITH_A_CAUTION = {
    (1, 1): ["SELECT DISTINCT name FROM student WHERE age >= 25"],
    (3, 3): [
        "SELECT title FROM course WHERE teacher_id = (SELECT teacher_id FROM teacher WHERE name = 'Lucia Moreno')"
    ],
}

# With each, the cause that it must be given, or None where any true hint will do.
WRONG = {
    (1, 1): [
        ("SELECT name, age FROM student WHERE age >= 25", "extra output column"),
        ("SELECT name FROM student", "missing condition"),
        ("SELECT name FROM student WHERE age >= 24", "wrong value"),
        ("SELECT name FROM student WHERE age BETWEEN 25 AND 60", None),
        ("SELECT name FROM student WHERE student_id IN (2, 4, 6, 7, 9, 11, 12)", None),
    ],
    (1, 2): [
        (f"SELECT title {JOINED} WHERE country = 'france'", "wrong value"),
        ("SELECT title FROM course WHERE teacher_id IN (2, 5)", None),
        ("SELECT title FROM course, teacher WHERE country = 'France'", None),
        ("SELECT title FROM course WHERE teacher_id = (SELECT teacher_id FROM teacher WHERE country='France')", None),
    ],
    (1, 3): [
        ("SELECT city FROM customer GROUP BY city", "missing output column"),
        ("SELECT city, count(age) FROM customer GROUP BY city", None),
        ("SELECT city, sum(age) FROM customer GROUP BY city", "wrong aggregate"),
    ],
    (2, 1): [
        ([("", "product (name)"), ("", "product (category, price)")], "no sub-question"),
        ([("List the names.", "product (name)"), (" ... ", "product (category, price)")], "no sub-question"),
        ([("List the names.", "name"), ("list the names", "category, price")], "no sub-question"),
        ([("asdf", "product (name)"), ("qwer", "product (category, price)")], "no sub-question"),
        ([("List the names.", "product (name, category, price)"), ("Only footwear.", "")], "too few steps"),
        ([("List the names.", "price"), ("Only footwear.", "category"), ("Over 100.", "name")], "misplaced column"),
        ([("Names of footwear.", "name, price"), ("Names of footwear over 100.", "category")], "misplaced column"),
    ],
    (2, 2): [
        ([("Titles?", "course (title, fee)"), ("Hers?", "teacher (name)")], "needless column"),
        (
            [
                ("What are the titles of the courses?", "course (teacher_id), teacher (teacher_id, name)"),
                ("What are the titles of the courses taught by Yuki Tanaka?", "course (title)"),
            ],
            "misplaced column",
        ),
    ],
    (2, 3): [
        ("SELECT name FROM customer WHERE city = 'Portland'", "wrong ordering"),
        ("SELECT name FROM customer WHERE city = 'Portland' ORDER BY customer_id", "wrong ordering"),
        ("SELECT name FROM customer ORDER BY age DESC", "missing condition"),
    ],
    (3, 1): [(1, "another number"), (True, "unreadable"), ("2 or 3", "unreadable")],
    (3, 2): [
        ("SELECT name FROM product WHERE product_id IN (SELECT product_id FROM sale)", None),
        ("SELECT name FROM product WHERE product_id > 9", None),
        ("SELECT 'Snow Shoes' UNION SELECT 'Gift Box'", "reads no table"),
    ],
    (3, 3): [
        ("SELECT title FROM course WHERE teacher_id = 'Lucia Moreno'", "missing join"),
        ("SELECT title FROM course WHERE teacher_id = (SELECT teacher_id FROM teacher WHERE name = 'Lucia')", None),
        (f"SELECT title {JOINED} WHERE country = 'Spain'", None),
    ],
    (4, 1): [
        ("SELECT name FROM teacher WHERE lower(country) = 'france'", "a right query"),
        ("SELECT name FROM teacher", "other rows"),
    ],
    (4, 2): [("SELECT DISTINCT c.language FROM course c", "a right query"), ("SELECT title FROM course", "other rows")],
    (4, 3): [
        (f"SELECT name, sum(DISTINCT amount) {SPENT} GROUP BY customer_id", None),
        ("SELECT name, sum(amount) FROM customer LEFT JOIN sale USING (customer_id) GROUP BY customer_id", None),
        (f"SELECT name, sum(amount) {SPENT} GROUP BY name, city", None),
    ],
    (5, 1): [
        ("SELECT title FROM course WHERE fee < (SELECT avg(fee) FROM course)", "another skeleton"),
        ("SELECT name FROM product WHERE price > (SELECT avg(price) FROM product)", "invalid SQL"),
    ],
    (5, 2): [
        ("SELECT name FROM student WHERE city = 'Hull' AND age >= 25", "wrong condition"),
        ("SELECT name FROM student WHERE city = 'Hull' AND age IS NOT NULL", None),
        ("SELECT name FROM student WHERE city IN ('Hull', 'Leeds') AND age > 25", None),
    ],
    (5, 3): [
        ("SELECT 9", "reads no table"),
        (f"{SALES} sale_date >= '2024-01-01' AND sale_date < '2024-04-01'", None),
        (f"{SALES} sale_id <= 9", None),
        (f"{SALES} sale_date BETWEEN '2023-10-01' AND '2024-01-01'", None),
        (f"{SALES} sale_date BETWEEN '2023-10-01' AND '2023-12-30'", None),
    ],
}
