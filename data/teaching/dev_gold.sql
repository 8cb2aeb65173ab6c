SELECT count(*) FROM customer WHERE city = 'Denver'	outdoor_shop
SELECT name FROM product WHERE price > 100	outdoor_shop
SELECT sum(amount) FROM sale	outdoor_shop
SELECT name, price FROM product WHERE category = 'camping' ORDER BY price	outdoor_shop
SELECT T1.name, sum(T2.amount) FROM region AS T1 JOIN sale AS T2 ON T1.region_id = T2.region_id GROUP BY T1.region_id	outdoor_shop
SELECT count(*) FROM sale AS T1 JOIN region AS T2 ON T1.region_id = T2.region_id WHERE T2.name = 'North' AND T1.sale_date BETWEEN '2024-01-01' AND '2024-12-31'	outdoor_shop
SELECT name FROM product WHERE product_id NOT IN (SELECT product_id FROM sale)	outdoor_shop
SELECT city FROM customer GROUP BY city ORDER BY count(*) DESC LIMIT 1	outdoor_shop
SELECT DISTINCT T1.city FROM customer AS T1 JOIN sale AS T2 ON T1.customer_id = T2.customer_id JOIN product AS T3 ON T2.product_id = T3.product_id WHERE T3.name = 'Trail Tent'	outdoor_shop
SELECT T1.name FROM product AS T1 JOIN sale AS T2 ON T1.product_id = T2.product_id GROUP BY T1.product_id ORDER BY sum(T2.quantity) DESC LIMIT 1	outdoor_shop
SELECT T1.name, T1.city FROM customer AS T1 JOIN sale AS T2 ON T1.customer_id = T2.customer_id GROUP BY T1.customer_id ORDER BY sum(T2.amount) DESC LIMIT 1	outdoor_shop
SELECT name, price FROM product WHERE category = 'footwear' AND price > (SELECT avg(price) FROM product)	outdoor_shop
SELECT name FROM teacher WHERE country = 'France'	language_school
SELECT avg(fee) FROM course WHERE language = 'Spanish'	language_school
SELECT DISTINCT language FROM course	language_school
SELECT language, count(*) FROM course GROUP BY language	language_school
SELECT name FROM student WHERE city = 'Leeds' AND age > 25	language_school
SELECT T1.title FROM course AS T1 JOIN teacher AS T2 ON T1.teacher_id = T2.teacher_id WHERE T2.name = 'Lucia Moreno'	language_school
SELECT name FROM teacher WHERE salary > (SELECT avg(salary) FROM teacher)	language_school
SELECT T1.name FROM student AS T1 JOIN enrollment AS T2 ON T1.student_id = T2.student_id JOIN course AS T3 ON T2.course_id = T3.course_id WHERE T3.title = 'Japanese Writing'	language_school
SELECT T1.name FROM teacher AS T1 JOIN course AS T2 ON T1.teacher_id = T2.teacher_id ORDER BY T2.fee DESC LIMIT 1	language_school
SELECT T1.title, T1.fee FROM course AS T1 JOIN enrollment AS T2 ON T1.course_id = T2.course_id GROUP BY T1.course_id ORDER BY count(*) DESC LIMIT 1	language_school
SELECT avg(age) FROM student WHERE student_id NOT IN (SELECT student_id FROM enrollment)	language_school
SELECT T1.name FROM student AS T1 JOIN enrollment AS T2 ON T1.student_id = T2.student_id JOIN course AS T3 ON T2.course_id = T3.course_id WHERE T3.language = 'Spanish' INTERSECT SELECT T1.name FROM student AS T1 JOIN enrollment AS T2 ON T1.student_id = T2.student_id JOIN course AS T3 ON T2.course_id = T3.course_id WHERE T3.language = 'French'	language_school
